R"""(compile_sites: puts a spec at the places where a program calls torch.compile itself."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...python.detail.remarks import remarks
from .internals import Private, internal
from .takeover import replace_compile

Arguments = dict[str, Any]  # Of torch.compile.


def inductor_options_in(arguments: Arguments) -> dict[str, Any]:
    options = {key.replace("-", "_"): v for key, v in (arguments.get("options") or {}).items()}
    return dict(Private.mode_options(arguments.get("mode") or "default")) | options


def on_top_of(own: Arguments, given: Arguments) -> Arguments:
    """The program's arguments, but for what the spec names."""
    if not given:
        return own
    tunes = "mode" in given or "options" in given
    own_backend = own.get("backend", "inductor")
    backend = given.get("backend", "inductor" if tunes else own_backend)
    if backend != own_backend:
        own = {key: value for key, value in own.items() if key not in ("mode", "options")}
    merged = own | given | {"backend": backend}
    if backend != "inductor":
        # Most backends take no mode.
        return merged | {"mode": None} if merged.get("mode") == "default" else merged
    options = inductor_options_in(own)
    for mode in Private.mode_options().values() if given.get("mode") else ():
        options = {key: value for key, value in options.items() if key not in mode}
    return merged | {"mode": None, "options": options | inductor_options_in(given) or None}


def in_compiled_form(model: Any, change: Callable[[Any], Any]) -> Any:
    """What torch.compile would return if it did `change` to the function that it is given.

    A compiled module has hooks and attributes of its own, on which the program may count.
    """
    if isinstance(model, torch.nn.Module):
        return Private.eval_frame.OptimizedModule(model, change)
    return model if inspect.isclass(model) else change(model)


def standing_for(function: Any, choose: Callable[[], Any]) -> Any:
    """A wrapper that calls what `choose` gives. To `compiled_original` it is torch.compile's."""
    is_compiling = torch.compiler.is_compiling

    def run(*args: Any, **kwargs: Any) -> Any:
        return (function if is_compiling() else choose())(*args, **kwargs)

    internal("torch._dynamo.eval_frame.skip_code")(run.__code__)
    functools.update_wrapper(run, function, updated=())
    vars(run).update(_torchdynamo_orig_callable=function, _torchdynamo_wrapper_id=id(run))
    return run


def through_sites(model: Any, options: Arguments, place: str) -> Any:
    """A module may keep our torch.compile for longer than the side that it was imported under."""
    import torch  # Our globals may be gone by then.

    sites = getattr(torch.compile, "sites", None)
    return sites.compile(model, options, place) if sites else torch.compile(model, **options)


class CompileSites:
    """One side's torch.compile. `compiler` is its spec, or None for no compiling at these sites.

    `places` are those at which eager's run called torch.compile. Any other call comes from a
    compiler, and is left alone. Without `places`, this side finds them out.
    """

    def __init__(self, compiler: Callable[[Any], Any] | None, places: set[str] | None) -> None:
        self.compiler, self.known = compiler, places
        self.places: set[str] = set()
        self.made: list[tuple[Any, Any, Arguments]] = []  # What it gave, for what, and how.
        self.entered = False  # One that it found out was called.
        self.own: Arguments | None = None  # Of the site at which the spec is at work.
        self.uses_dynamo = False
        self.backend: Any = None
        self.configs: dict[str, Any] = {}
        self.inductor_options: list[dict[str, Any]] = []
        self.adopted: dict[int, tuple[Any, Any]] = {}
        self.eager = False
        self.literal = False  # The spec's options do no more than they would in a plain script.

    @contextlib.contextmanager
    def in_force(self, eager: bool = False) -> Iterator[None]:
        """With `eager`, what was compiled by other means is switched off too."""
        before: Any = torch.compile
        with contextlib.ExitStack() as self.stack:
            self.stack.callback(setattr, torch, "compile", before)
            torch.compile = before.__wrapped__ if hasattr(before, "sites") else before
            self.original, self.eager = replace_compile(torch, through_sites), eager
            vars(torch.compile)["sites"] = self
            self.stack.callback(vars(torch.compile).pop, "sites")  # PyTorch may keep the function.
            if self.configs:
                self.stack.enter_context(Private.inductor_config.patch(self.configs))
            if eager:
                self.stack.enter_context(torch.compiler.set_stance("force_eager"))
            yield

    def compile(self, model: Any, options: Arguments, place: str) -> Any:
        if self.own is not None:
            return self.compile_for_spec(model, self.own, options)
        if not place and self.eager:  # Uncompiled, it would lose the gradients of its closures.
            return torch.compiler.set_stance("default")(self.original(model, **options))
        foreign = not place or (self.known is not None and place not in self.known)
        if foreign or options.get("disable"):
            return self.original(model, **options)
        self.places.add(place)
        if self.compiler is not None:
            made = self.apply(self.compiler, model, options)
        elif self.known is None:
            made = in_compiled_form(model, lambda function: watched_site(function, options))
        else:
            made = in_compiled_form(model, lambda function: function)
        self.made.append((made, model, options))
        return made

    def apply(self, compiler: Callable[[Any], Any], model: Any, own: Arguments) -> Any:
        self.own, self.last = own, None
        try:
            made = compiler(model)
        finally:
            self.own = None
        if made is self.last or (self.literal and made is model):
            return made
        return in_compiled_form(model, lambda function: standing_for(function, lambda: made))

    def compile_uncounted(self, model: Any) -> Any:
        """The program's own call, for a spec under which Dynamo is meant to compile nothing."""
        self.last = self.original(model, **(self.own or {}))
        return self.last

    def compile_for_spec(self, model: Any, own: Arguments, given: Arguments) -> Any:
        self.uses_dynamo = True
        if callable(given.get("backend")):
            # With a new one at each site, Dynamo would compile a repeated block each time.
            self.backend = self.backend or given["backend"]
            given = given | {"backend": self.backend}
        arguments = on_top_of(own, given)
        if (backend := arguments.get("backend", "inductor")) == "inductor":
            self.inductor_options.append(inductor_options_in(arguments))
            self.set_configs({} if self.literal else given.get("options") or {})
        elif not given:
            name = backend if isinstance(backend, str) else getattr(backend, "__name__", "")
            note = f"the program names its own backend, {name or type(backend).__name__}"
            remarks.notes += [note] * (note not in remarks.notes)
        self.last = self.original(model, **arguments)
        self.note_options()
        return self.last

    def set_configs(self, options: dict[str, Any]) -> None:
        """Dynamo reads some, such as `freezing`, from the config and never from the options."""
        config = Private.inductor_config
        known = {key: value for key, value in options.items() if key in config._config}
        if known != self.configs:
            self.configs = known
            self.stack.enter_context(config.patch(known))
            for key in (key for key, value in known.items() if getattr(config, key) != value):
                remarks.notes.append(f"its option {key} has no effect: a variable overrides it")

    def note_options(self) -> None:
        """Sets the remarks that follow from them, on top of the config as it now is."""
        config = Private.inductor_config
        for options in self.inductor_options:
            graphed = options.get("triton.cudagraphs", config.triton.cudagraphs)
            remarks.private_memory |= bool(graphed)
            remarks.same_random |= bool(options.get("fallback_random", config.fallback_random))

    def wrap(self, compiler: Callable[[Any], Any], function: Any) -> Any:
        """The spec on the whole callable, with the program's arguments if it compiles just that."""
        for made, model, options in self.made:
            runs_it = getattr(model, "__name__", "") in ("forward", "_call_impl")
            if made is function or (runs_it and getattr(model, "__self__", None) is function):
                return self.apply(compiler, function, options)
        return self.apply(compiler, function, {})

    def in_place_of(self, function: Any, options: Arguments) -> Any:
        """For a site that an earlier side made, as in a module that is imported only once."""
        self.entered = True
        if self.compiler is None:
            return function
        if id(function) not in self.adopted:
            self.adopted[id(function)] = function, self.apply(self.compiler, function, options)
        return self.adopted[id(function)][1]


def watched_site(function: Any, options: Arguments) -> Any:
    """It asks the side that calls it what to run. Outside any, it is as the program wrote it."""
    import torch  # A module may keep the result after our globals are gone.

    as_written = functools.cache(lambda: torch.compile(function, **options))

    def choose() -> Any:
        sites = getattr(torch.compile, "sites", None)
        return sites.in_place_of(function, options) if sites else as_written()

    return standing_for(function, choose)


""")"""
