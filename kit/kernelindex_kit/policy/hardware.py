"""The one table of device names. Cards that share a chip but not its clocks or memory are different hardware."""

import re
from dataclasses import dataclass
from functools import lru_cache

from kernelindex_kit.records import names
from kernelindex_kit.records.kinds.environment import Hardware

CPU_VENDOR = "cpu"
UNNAMED_CPU: Hardware = {"vendor": CPU_VENDOR, "product": "Unnamed CPU", "architecture": "unknown"}
# Words that never tell one card from another.
_FILLERS = {"nvidia", "amd", "instinct", "geforce", "tesla", "quadro", "generation", "edition"}
_VENDOR_PATTERNS = {"nvidia": "nvidia|geforce|tesla|quadro|rtx", "amd": "amd|radeon|instinct", "intel": "intel"}
# Such as h100, mi300x, t4 or 4090.
_MODEL_WORD = re.compile(r"[a-z]+\d{2,}[a-z]?|[alt]4|\d{4}")


@dataclass(frozen=True, slots=True)
class Card:
    slug: str
    name: str
    vendor: str
    architecture: str
    # False when the name covers several cards, so that no rerun can be matched to it.
    exact: bool = True
    # How a manifest spells it.
    product: str = ""
    form_factor: str = ""
    # False for a name that the table lacks. Its runs stand apart, and it may be a misspelling.
    known: bool = True


def _nvidia(model: str, architecture: str, form_factor: str = "", *, exact: bool = True) -> Card:
    product = f"NVIDIA {model}"
    name = f"{product} {form_factor}".strip()
    return Card(_slug(name), name, "nvidia", architecture, exact=exact, product=product, form_factor=form_factor)


def _amd(model: str, architecture: str, *, exact: bool = True) -> Card:
    name = f"AMD {model}"
    return Card(_slug(name), name, "amd", architecture, exact=exact, product=name)


def _slug(name: str) -> str:
    return names.slug(name, length=150)


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    """Names match by their sets of words, so that “RTX4090 24 GB” is “NVIDIA GeForce RTX 4090 24GB”."""
    spelt = re.sub(r"(rtx|gtx)(?=\d)", r"\1 ", name.lower())
    spelt = re.sub(r"(?<=\d) gb\b", "gb", spelt)
    return frozenset(_slug(spelt).split("-")) - _FILLERS


CARDS = (
    _nvidia("B200", "sm_100"),
    _nvidia("GB200", "sm_100"),
    _nvidia("B300", "sm_103"),
    _nvidia("GB300", "sm_103"),
    _nvidia("GB10", "sm_121"),
    _nvidia("GH200", "sm_90", exact=False),
    _nvidia("GH200", "sm_90", "480GB"),
    _nvidia("H20", "sm_90"),
    _nvidia("H800", "sm_90"),
    _nvidia("H200", "sm_90"),
    _nvidia("H200", "sm_90", "NVL"),
    _nvidia("H100", "sm_90", exact=False),
    _nvidia("H100", "sm_90", "80GB", exact=False),
    _nvidia("H100", "sm_90", "80GB HBM3"),
    _nvidia("H100", "sm_90", "PCIe"),
    _nvidia("H100", "sm_90", "NVL"),
    _nvidia("A100", "sm_80", exact=False),
    _nvidia("A100", "sm_80", "40GB", exact=False),
    _nvidia("A100", "sm_80", "80GB", exact=False),
    _nvidia("A100", "sm_80", "SXM4 40GB"),
    _nvidia("A100", "sm_80", "SXM4 80GB"),
    _nvidia("A100", "sm_80", "PCIe 40GB"),
    _nvidia("A100", "sm_80", "PCIe 80GB"),
    _nvidia("A30", "sm_80"),
    _nvidia("A40", "sm_86"),
    _nvidia("A10", "sm_86"),
    _nvidia("A10G", "sm_86"),
    _nvidia("L4", "sm_89"),
    _nvidia("L40", "sm_89"),
    _nvidia("L40S", "sm_89"),
    _nvidia("T4", "sm_75"),
    _nvidia("V100", "sm_70", exact=False),
    _nvidia("V100", "sm_70", "SXM2 16GB"),
    _nvidia("V100", "sm_70", "SXM2 32GB"),
    _nvidia("RTX A6000", "sm_86"),
    _nvidia("RTX 6000 Ada", "sm_89"),
    _nvidia("GeForce RTX 3080", "sm_86"),
    _nvidia("GeForce RTX 3090", "sm_86"),
    _nvidia("GeForce RTX 4080", "sm_89"),
    _nvidia("GeForce RTX 4090", "sm_89"),
    _nvidia("GeForce RTX 5080", "sm_120"),
    _nvidia("GeForce RTX 5090", "sm_120"),
    _nvidia("Quadro GP100", "sm_60"),
    _nvidia("Quadro GV100", "sm_70"),
    _amd("Instinct MI210", "gfx90a"),
    _amd("Instinct MI250X/MI250", "gfx90a", exact=False),
    _amd("Instinct MI300X", "gfx942"),
    _amd("Instinct MI325X", "gfx942"),
    _amd("Instinct MI350X", "gfx950"),
    _amd("Instinct MI355X", "gfx950"),
    _amd("Radeon Graphics", "unknown", exact=False),
)
# An importer writes any of these names as the table spells it, and that spelling is hashed. So adding a name here
# changes the digests of files that already use it. A new name for a known card goes in _OTHER_NAMES.
_BY_WORDS = {_words(card.name): card for card in CARDS}
_BY_WORDS |= {_words(f"H100 {name}"): _BY_WORDS[_words("H100 80GB HBM3")] for name in ("SXM", "SXM5", "SXM5 80GB")}

# Names that a manifest keeps as they were given. Each row has the card's name in the table, the words that another name
# for it must have, and the words that it may have too.
_OTHER_NAMES = (
    ("B200", "B200", "SXM SXM6 HGX 180GB 192GB HBM3e"),
    ("B300", "B300", "SXM SXM6 HGX AC 270GB 288GB HBM3e"),
    ("H200", "H200", "SXM SXM5 HGX 141GB HBM3e"),
    ("H200 NVL", "H200 NVL", "PCIe 141GB HBM3e"),
    ("H100 80GB HBM3", "H100 SXM", "80GB HBM3"),
    ("H100 80GB HBM3", "H100 SXM5", "80GB HBM3"),
    ("H100 PCIe", "H100 PCIe", "80GB HBM2e"),
    ("H100 NVL", "H100 NVL", "PCIe 94GB HBM3"),
    ("A100 SXM4 40GB", "A100 SXM 40GB", "HBM2"),
    ("A100 SXM4 80GB", "A100 SXM 80GB", "HBM2e"),
    ("A100", "A100", "SXM SXM4 PCIe"),
    ("V100 SXM2 16GB", "V100 SXM 16GB", ""),
    ("V100 SXM2 32GB", "V100 SXM 32GB", ""),
    ("A10", "A10", "PCIe 24GB"),
    ("A10G", "A10G", "PCIe 24GB"),
    ("A40", "A40", "PCIe 48GB"),
    ("L4", "L4", "PCIe 24GB"),
    ("L40", "L40", "PCIe 48GB"),
    ("L40S", "L40S", "PCIe 48GB"),
    ("T4", "T4", "PCIe 16GB"),
    ("RTX A6000", "A6000", "RTX 48GB"),
    ("RTX 3090", "3090", "RTX 24GB"),
    ("RTX 4090", "4090", "RTX 24GB"),
    ("RTX 5090", "5090", "RTX 32GB"),
    # A virtual machine's driver adds VF, for “virtual function”.
    ("MI300X", "MI300X", "VF OAM 192GB HBM3"),
    ("MI325X", "MI325X", "VF OAM 256GB HBM3e"),
    ("MI350X", "MI350X", "VF OAM 288GB HBM3e"),
    ("MI355X", "MI355X", "VF OAM 288GB HBM3e"),
)


@lru_cache(maxsize=1024)
def card_named(name: str) -> Card:
    """The card that a driver or a person calls `name`. One that the table lacks, such as a MIG slice, stands alone."""
    words = _words(name)
    if words in _BY_WORDS:
        return _BY_WORDS[words]
    for card, needed, optional in _OTHER_NAMES:
        if _words(needed) <= words <= _words(f"{needed} {optional}"):
            return _BY_WORDS[_words(card)]
    return _unknown_card(name)


def _unknown_card(name: str) -> Card:
    name = " ".join(name.split())
    return Card(_slug(name), name, _vendor_in(name), "unknown", product=name, known=False)


def _vendor_in(name: str) -> str:
    for vendor, pattern in _VENDOR_PATTERNS.items():
        if re.search(pattern, name, re.IGNORECASE):
            return vendor
    return "unknown"


@lru_cache(maxsize=64)
def unknown_card_remark(card: Card) -> str:
    """For a card that is not `known`, with the cards that its name may have meant."""
    notice = f"“{card.name}” is not a GPU that the index knows, so it counts as a card of its own."
    models = {word for word in _words(card.name) if _MODEL_WORD.fullmatch(word)}
    alike = [other.name for other in CARDS if other.exact and models & _words(other.name)]
    return f"{notice} Known cards of that model: {', '.join(alike)}." if alike else notice


def hardware_named(name: str) -> Hardware:
    """The `hardware` of an environment manifest, for a GPU known only by name."""
    card = _BY_WORDS.get(_words(name)) or _unknown_card(name)
    hardware: Hardware = {"vendor": card.vendor, "product": card.product, "architecture": card.architecture}
    if card.form_factor:
        hardware["formFactor"] = card.form_factor
    return hardware


def card_of(hardware: Hardware) -> Card:
    """The hardware class of an environment. A CPU has the vendor `cpu`, and its thread count as `count`."""
    if hardware["vendor"] == CPU_VENDOR:
        return _cpu(hardware)
    form_factor = hardware.get("formFactor", "")
    # GPU MODE puts the name of its machine pool here, which says nothing of the card.
    if form_factor.startswith("runner:"):
        return card_named(hardware["product"])
    return card_named(f"{hardware['product']} {form_factor}")


def _cpu(hardware: Hardware) -> Card:
    name = product = hardware["product"]
    threads = hardware.get("count")
    if threads:
        noun = "thread" if threads == 1 else "threads"
        name = f"{product} ({threads} {noun})"
    return Card(_slug(f"cpu {name}"), name, CPU_VENDOR, hardware["architecture"], exact=bool(threads), product=product)
