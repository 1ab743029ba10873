"""Nine decoders from Debian's sources, each with one input to sample and another to time."""

import bz2
import lzma
import shutil
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import fetch
from process import Command, output
from workloads import CLANG

DRIVER = Path(__file__).resolve().parent / "programs/decoders.c"
Inputs = Callable[[Path], list[bytes]]  # from the cache: the input to sample, and the one to time


@dataclass(frozen=True)
class Decoder:
    name: str
    package: str
    sources: str  # in the package; the driver includes those of a one-file library
    inputs: Inputs
    flags: str = ""

    def prepare(self, cache: Path, folder: Path) -> None:
        shutil.copytree(fetch.debian_source(cache, self.package), folder, symlinks=True)
        shutil.copy(DRIVER, folder)
        for name, data in zip(("training", "other"), self.inputs(cache), strict=True):
            (folder / f"{name}.input").write_bytes(data)

    def build(self, folder: Path, program: str, flags: Sequence[str]) -> None:
        own = [f"-D{self.name.upper()}", *self.flags.split(), DRIVER.name, *self.sources.split()]
        output(Command([CLANG, "-O2", "-w", *flags, *own, "-lm", "-o", program], folder))


def _files(unpack: Callable[[Path, str], Path], package: str, *names: str) -> Inputs:
    return lambda cache: [next(unpack(cache, package).rglob(name)).read_bytes() for name in names]


def _texts(encode: Callable[[bytes], bytes]) -> Inputs:
    def text(cache: Path, package: str) -> bytes:
        files = sorted(fetch.debian_source(cache, package).glob("[!.]*/*.[ch]"))
        return b"".join(file.read_bytes() for file in files)[:400_000]

    return lambda cache: [encode(text(cache, package)) for package in ("zlib", "lz4")]


_packaged = partial(_files, fetch.debian_package)

# The rules that estimate counts were chosen on these, and on Lua.
WORKED_ON = [
    Decoder("png", "libstb", "", _packaged("python3-skimage", "astronaut.png", "coffee.png")),
    Decoder("jpeg", "libstb", "", _packaged("python3-skimage", "retina.jpg", "rocket.jpg")),
    Decoder(
        "vorbis",
        "libstb",
        "",
        _packaged("sound-theme-freedesktop", "alarm-clock-elapsed.oga", "phone-incoming-call.oga"),
    ),
    Decoder(
        "bzip2",
        "bzip2",
        "blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c randtable.c",
        _texts(bz2.compress),
    ),
]
# These only judge the rules. One that is used to change a rule moves to the list above.
HELD_OUT = [
    Decoder(
        "gif",
        "giflib",
        "dgif_lib.c gifalloc.c gif_hash.c openbsd-reallocarray.c",
        _files(fetch.debian_source, "giflib", "solid2.gif", "welcome2.gif"),
    ),
    Decoder(
        "gsm",
        "libgsm",
        "src/add.c src/code.c src/decode.c src/long_term.c src/lpc.c src/preprocess.c src/rpe.c"
        " src/short_term.c src/table.c src/gsm_create.c src/gsm_destroy.c src/gsm_decode.c"
        " src/gsm_encode.c",
        _packaged("alsa-utils", "Front_Center.wav", "Rear_Left.wav"),
        "-Iinc -DSASR -DNDEBUG",
    ),
    Decoder(
        "zlib",
        "zlib",
        "adler32.c crc32.c inffast.c inflate.c inftrees.c uncompr.c zutil.c",
        _texts(zlib.compress),
    ),
    Decoder(
        "lzma",
        "lzma",
        "C/LzmaDec.c",
        _texts(partial(lzma.compress, format=lzma.FORMAT_ALONE)),
        "-IC",
    ),
    Decoder("lz4", "lz4", "lib/lz4.c", _texts(bytes), "-Ilib"),
]
DECODERS = {decoder.name: decoder for decoder in WORKED_ON + HELD_OUT}
