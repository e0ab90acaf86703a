R"""(no_dropout: runs a real callable with every dropout probability set to zero."""

from typing import Any

import torch


class WithoutDropout(torch.overrides.TorchFunctionMode):
    """It knows the operators that rewrite.hpp does. Dynamo traces it, so it reads no global."""

    def __init__(self) -> None:
        super().__init__()
        functional = torch.nn.functional
        names = "dropout dropout1d dropout2d dropout3d alpha_dropout feature_dropout native_dropout"
        names += " feature_alpha_dropout dropout_ alpha_dropout_ feature_dropout_"
        found = (getattr(home, n, None) for home in (torch, functional) for n in names.split())
        self.places = dict.fromkeys(filter(None, found), (1, "p"))
        self.places[functional.scaled_dot_product_attention] = 4, "dropout_p"
        self.places[functional.multi_head_attention_forward] = 10, "dropout_p"

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in self.places:
            position, keyword = self.places[func]
            if position < len(args):
                args = (*args[:position], 0.0, *args[position + 1 :])
            else:
                kwargs = {**kwargs, keyword: 0.0}
        return func(*args, **kwargs)


""")"""
