"""A wrong ModelNew, in a file that imports the rest."""

from refmod import Model, get_init_inputs, get_inputs


class ModelNew(Model):
    def forward(s, x):
        return x
