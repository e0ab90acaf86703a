R"""(rebuild: rebuilds an FX graph from its printed form."""

import ast
import inspect
import textwrap
from typing import Any

import torch


def build_graph(printed: Any) -> torch.fx.GraphModule:
    """A fresh graph with one node for each statement of `printed.forward`.

    The statements are read, not run: tracing them would drop autocast, grad-mode and other nodes.
    """
    function: Any = ast.parse(textwrap.dedent(inspect.getsource(printed.forward))).body[0]
    graph = torch.fx.Graph()
    nodes: dict[str, torch.fx.Node] = {}
    scope = printed.forward.__globals__ | printed.forward.__globals__["graph_names"]

    def value(expression: ast.expr) -> Any:
        code = compile(ast.Expression(expression), "<node>", "eval")
        return eval(code, scope, nodes)

    for parameter in function.args.args[1:]:
        target = value(parameter.annotation) if parameter.annotation else parameter.arg
        nodes[parameter.arg] = graph.create_node("placeholder", target, name=parameter.arg)
    for statement in function.body:
        call = statement.value
        if isinstance(statement, ast.Return):
            graph.output(value(call))
            continue
        name = statement.targets[0].id
        if isinstance(call, ast.Attribute):
            nodes[name] = graph.create_node("get_attr", call.attr, name=name)
            continue
        args = tuple(value(argument) for argument in call.args)
        kwargs = {keyword.arg: value(keyword.value) for keyword in call.keywords}
        owner = getattr(getattr(call.func, "value", None), "id", None)
        if owner == "self":
            kind, target = "call_module", call.func.attr
        elif owner in nodes:
            kind, target, args = "call_method", call.func.attr, (nodes[owner], *args)
        else:
            kind, target = "call_function", value(call.func)
        nodes[name] = graph.create_node(kind, target, args, kwargs, name=name)
    bodies = {name: body for name, body in vars(printed).items() if inspect.isclass(body)}
    return torch.fx.GraphModule({name: build_graph(body) for name, body in bodies.items()}, graph)


""")"""
