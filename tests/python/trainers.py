"""Lightning runs that are stopped and resumed, for loaders of any kind."""

import pytest
import torch

lightning = pytest.importorskip("pytorch_lightning")

QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


class Recorder(lightning.LightningModule):
    def __init__(self, observe):
        super().__init__()
        self.weight, self.observe, self.seen = torch.nn.Parameter(torch.ones(())), observe, []

    def transfer_batch_to_device(self, batch, device, index):
        return batch

    def training_step(self, batch):
        self.seen.append(self.observe(batch))
        return self.weight * torch.rand(())  # As dropout does, it draws from torch's generator.

    def validation_step(self, batch):
        pass

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def assert_resumes(folder, make, observe, every=None, validate=False, model=Recorder, **options):
    """From each checkpoint of three epochs: Lightning's default ones, or one `every` few steps."""

    def fit(checkpoint=None):
        torch.manual_seed(0)
        saver = lightning.callbacks.ModelCheckpoint(
            folder, "{step}", save_top_k=0 if checkpoint else -1, every_n_train_steps=every
        )
        recorder = model(observe)
        recorder.loader = make()
        trainer = lightning.Trainer(
            accelerator="cpu", max_epochs=3, callbacks=[saver], **QUIET, **options
        )
        trainer.fit(recorder, recorder.loader, make() if validate else None, ckpt_path=checkpoint)
        return recorder.seen

    whole = fit()
    steps = len(whole) // 3
    assert whole[:steps] != whole[steps : 2 * steps] != whole[2 * steps :]
    for done in range(every or steps, len(whole), every or steps):
        assert fit(folder / f"step={done}.ckpt") == whole[done:], done
