"""On PYTHONPATH, this runs ordinary Triton kernels on the CPU, with Triton's own interpreter."""

import torch.utils._triton
from triton.runtime import Autotuner, JITFunction
from triton.runtime.interpreter import InterpretedFunction

torch.utils._triton.has_triton = lambda **_: True
torch.utils._triton.triton_hash_with_backend = lambda: "interpreted"
JITFunction.run = lambda self, *args, **kwargs: InterpretedFunction(self.fn).run(*args, **kwargs)
JITFunction.__call__ = lambda self, *args, **kwargs: InterpretedFunction(self.fn)(*args, **kwargs)
Autotuner.do_bench = staticmethod(lambda call, quantiles: (call(), [1.0] * 3)[1])
