"""A Hugging Face Trainer, with gradient accumulation, a schedule and checkpoints."""

import torch
import transformers

sizes = {"vocab_size": 64, "n_positions": 16, "n_embd": 32, "n_layer": 1, "n_head": 2}
still = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0)
model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **still))
samples = [{"input_ids": ids, "labels": ids} for ids in torch.randint(64, (256, 16))]
arguments = transformers.TrainingArguments(
    "run",
    per_device_train_batch_size=4,
    gradient_accumulation_steps=2,
    save_steps=3,
    use_cpu=True,
    report_to=[],
    torch_compile=True,
    torch_compile_backend="aot_eager",
)
transformers.Trainer(model, arguments, train_dataset=samples).train()
