"""Each kind of obstacle in a few words, and what would lift it."""

from typing import NamedTuple

from kernelindex_kit.policy.runnable import ObstacleKind


class Label(NamedTuple):
    name: str
    remedy: str


LABELS = {
    ObstacleKind.CODE_NOT_HELD: Label(
        "code not held", "The record names its digest, so a sync can fetch it, or any member can supply it."
    ),
    ObstacleKind.REFERENCE: Label("no reference", "A sync attaches one, where the source has published it."),
    ObstacleKind.SOLUTION: Label("solution not held", "A sync fetches the JSON that says how the code is compiled."),
    ObstacleKind.INPUTS: Label("inputs not held", "The run read recorded inputs or cases that the index lacks."),
    ObstacleKind.SOURCE: Label("names no code", "The record has no digest that a file could be checked against."),
    ObstacleKind.VENDOR: Label("not an NVIDIA card", "The harness drives only NVIDIA’s cards and CPUs."),
    ObstacleKind.LOOSE_CARD: Label(
        "card cannot be matched", "The record names its card too loosely, or the run used several."
    ),
    ObstacleKind.LANGUAGE: Label("other language", "The harness runs Python, C++ and CUDA."),
    ObstacleKind.INTERFACE: Label("call unknown", "The record does not say how its code is called."),
    ObstacleKind.WORKLOAD: Label("workload cannot be made", "The harness cannot make its inputs, or its one figure."),
    ObstacleKind.NO_TIME: Label("claims no time", "It has no time that a rerun’s samples could be compared with."),
    ObstacleKind.STANDING: Label("ruled out", "It failed, is retracted or superseded, or its code has since changed."),
    ObstacleKind.TAKEN_DOWN: Label("taken down", "A moderator has removed a file that it needs."),
}
