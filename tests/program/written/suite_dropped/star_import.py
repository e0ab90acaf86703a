"""A wrong ModelNew, in a file that imports the rest."""

from refmod import *


class ModelNew(Model):
    def forward(s, x):
        return x
