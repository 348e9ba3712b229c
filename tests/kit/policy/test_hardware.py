import pytest

from kernelindex_kit.policy.hardware import CARDS, UNNAMED_CPU, card_named, card_of, hardware_named


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("NVIDIA A100-SXM4-80GB", "NVIDIA A100 SXM4 80GB"),
        ("NVIDIA A100 80GB PCIe", "NVIDIA A100 PCIe 80GB"),
        ("h100 sxm5 80 GB", "NVIDIA H100 80GB HBM3"),
        ("NVIDIA_H200", "NVIDIA H200"),
        ("rtx4090", "NVIDIA GeForce RTX 4090"),
        ("Quadro GV100", "NVIDIA Quadro GV100"),
        ("Tesla V100-SXM2-16GB", "NVIDIA V100 SXM2 16GB"),
        ("MI300X", "AMD Instinct MI300X"),
    ],
)
def test_spellings_of_one_card_agree(spelling, name):
    assert card_named(spelling).name == name


def test_cards_that_share_a_chip_stay_apart():
    names = [
        "H100",
        "H100 80GB HBM3",
        "H100 PCIe",
        "H100 NVL",
        "H200",
        "NVIDIA H100 80GB HBM3 MIG 1g.10gb",
        "A10",
        "A10G",
    ]
    assert len({card_named(name).slug for name in names}) == len(names)


def test_a_name_that_covers_several_cards_is_not_exact():
    names = ["H100", "A100-80GB", "AMD Instinct MI250X/MI250", "AMD Radeon Graphics"]
    assert not any(card.exact for card in [*map(card_named, names), card_of(UNNAMED_CPU)])


def test_every_card_is_found_again_from_its_manifest():
    assert tuple(card_of(hardware_named(card.name)) for card in CARDS) == CARDS


OTHER_NAMES = [
    ("NVIDIA B300 SXM6 AC", "NVIDIA B300"),
    ("AMD Instinct MI300X VF", "AMD Instinct MI300X"),
    ("H200 SXM", "NVIDIA H200"),
    ("B200 SXM", "NVIDIA B200"),
    ("NVIDIA B200 180GB", "NVIDIA B200"),
    ("A100 SXM 80GB", "NVIDIA A100 SXM4 80GB"),
    ("H100 SXM 80GB", "NVIDIA H100 80GB HBM3"),
    ("H100 80GB PCIe", "NVIDIA H100 PCIe"),
]


@pytest.mark.parametrize(("spelling", "name"), OTHER_NAMES)
def test_a_name_with_its_board_or_memory_is_the_same_card(spelling, name):
    assert card_named(spelling).name == card_of(hardware_named(spelling)).name == name


@pytest.mark.parametrize(("spelling", "name"), OTHER_NAMES)
def test_a_manifest_keeps_such_a_name_as_given_so_that_its_digest_stays(spelling, name):
    hardware = hardware_named(spelling)
    assert (hardware["product"], hardware["architecture"]) == (spelling, "unknown")


@pytest.mark.parametrize("name", ["H200 PCIe", "B200 MIG 1g.23gb", "RTX 4090 48GB", "RTX 4090 Laptop GPU", "MI300A"])
def test_a_name_that_says_something_else_is_an_unknown_card(name):
    assert not card_named(name).known
    assert card_named(name).name == name
