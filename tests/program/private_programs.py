"""Programs that handle a prompt, a token and labels. All come from the environment, since reports
show lines of source."""

import os

import torch

PROMPT, TOKEN = os.environ["PROMPT"], os.environ["FAKE_TOKEN"]
LABEL, WEIGHT = int(os.environ["LABEL"]), float(os.environ["WEIGHT"])


class Prompted(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.token = torch.nn.Linear(32, 32), TOKEN
        self.linear.weight.data[0, 0] = WEIGHT

    def forward(self, x, prompt):
        return self.linear(x) * (2 if prompt.startswith("p") else 3)


def prompts():
    """Each new prompt fails a guard."""
    calls = [(torch.randn(4, 32), text) for text in (PROMPT, f"it's\n  # {PROMPT}", "third")]
    return {"callable": Prompted(), "calls": calls}


def names_the_token(_graph):
    if TOKEN == "x":
        print(1)


def does_nothing(graph, rounds=2):
    for _ in range(rounds):
        graph.lint()


def setting():
    torch._inductor.config.post_grad_custom_post_pass = names_the_token
    torch._inductor.config.post_grad_custom_pre_pass = does_nothing
    return (lambda x: x * 2), (torch.randn(4),)


def tokens():
    """Integers of each size, at two lengths; a constant; and an extreme among many floats."""
    table, many = torch.randn(LABEL + 1, 2), torch.randn(2000)
    many[7] = WEIGHT

    def function(ids, few, label, listed):
        rows = table[ids].sum() + table[few].sum() + table[label] + table[listed].sum()
        return rows * torch.tensor(listed).sum() + many.sum() * scale.sum(), label.max()

    def call(length):
        ids = torch.randint(LABEL, (length,))
        ids[3] = LABEL
        return ids, ids[:20].clone(), torch.tensor([LABEL]), [LABEL, 5]

    scale = torch.full((64,), WEIGHT)
    return {"callable": function, "calls": [call(300), call(400), call(500)]}


@torch.library.custom_op("private::weigh", mutates_args=())
def weigh(x: torch.Tensor, text: str) -> torch.Tensor:
    if not text:
        raise ValueError("there is no text")
    return x * len(text)


weigh.register_fake(lambda x, text: torch.empty_like(x))


def operator():
    return (lambda x, text: weigh(x, text) + 1), (torch.randn(4), PROMPT)


def refuses():
    def function(x, text):
        raise ValueError(f"cannot take {text.upper()} at {x.max().item()}")

    return function, (torch.full((3,), WEIGHT), PROMPT)


def looks_up():
    return (lambda x, text: x * {}[text]), (torch.randn(3), PROMPT)


def out_of_range():
    return (lambda x, labels: x[labels]), (torch.randn(3), torch.tensor([LABEL]))


def token_list():
    """Dynamo passes a number that has varied as an input of the graph."""
    calls = [(torch.randn(2), [first, 1]) for first in (2, LABEL, 4)]
    return {"callable": lambda x, ids: x * torch.tensor(ids), "calls": calls}


def prints():
    def function(x, text):
        y = x.sin()
        print(text, float(text.isupper()))
        return y.cos()

    return function, (torch.randn(3), PROMPT)


def one_label():
    return (lambda x, label: x + label), (torch.full((3,), WEIGHT), torch.tensor([1, LABEL, 2]))


def wrong_at_the_label(module, _inputs):
    """A backend."""

    def run(*args):
        fault = any((x == LABEL).any() for x in args)
        return [output * (2 if fault else 1) for output in module(*args)]

    return run
