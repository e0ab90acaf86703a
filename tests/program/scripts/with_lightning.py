"""Lightning, whose optimizer runs the forward and backward passes as a closure."""

import lightning
import torch
from torch import nn


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 4))

    def training_step(self, batch, _index):
        return nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


samples = torch.utils.data.TensorDataset(torch.randn(32, 16), torch.randint(4, (32,)))
trainer = lightning.Trainer(max_epochs=50, accelerator="cpu", gradient_clip_val=1)
model = torch.compile(Classifier(), backend="aot_eager")
trainer.fit(model, torch.utils.data.DataLoader(samples, 8, shuffle=True))
