"""The Debian source packages that sweep.py builds, and how to build each.

They are small, and need no library besides libc and libstdc++. Most are built without -g, since
that is where `record` asks the compiler for more than the build did.
"""

from dataclasses import dataclass
from pathlib import Path

from process import Command, output


@dataclass(frozen=True)
class BuildSystem:
    name: str
    script: str  # for sh; it runs one job at a time, so that what it prints has one order
    programs: dict[str, str]  # each with what to install to get it


AUTOTOOLS = BuildSystem(
    "Autotools",
    "./configure {options}; make; make install",
    {"make": "make", "autoreconf": "autoconf", "automake": "automake", "libtoolize": "libtool"},
)
CMAKE = BuildSystem(
    "CMake",
    "cmake -GNinja -B out {options}; ninja -j1 -C out install",
    {"cmake": "cmake", "ninja": "ninja-build"},
)
MESON = BuildSystem(
    "Meson",
    "meson setup --buildtype=plain out {options}; ninja -j1 -C out install",
    {"meson": "meson", "ninja": "ninja-build"},
)
CARGO = BuildSystem(
    "cargo",
    'cd user; RUSTFLAGS="$CFLAGS" CARGO_TARGET_DIR=target cargo build -q -j1 --offline --release',
    {"cargo": "a rustc on LLVM 22 (from rustup or conda-forge)"},
)


@dataclass(frozen=True)
class Package:
    name: str
    system: BuildSystem
    flags: str  # for the compiler
    options: str = ""  # for the build system
    main: str = ""  # for a crate: the body of a program that uses it

    @property
    def script(self) -> str:
        return self.system.script.format(options=self.options)

    def prepare(self, sources: Path) -> None:
        """Does what needs no compiler, once for all three builds."""
        if self.system is AUTOTOOLS:
            output(Command(["autoreconf", "--force", "--install"], sources))
        if self.system is CARGO:
            # As the root crate, it would need the crates that its tests depend on.
            crate = self.name.removeprefix("rust-")
            (sources / "user/src").mkdir(parents=True)
            (sources / "user/src/main.rs").write_text(f"fn main() {{ {self.main} }}\n")
            (sources / "user/Cargo.toml").write_text(
                '[package]\nname = "user"\nversion = "0.1.0"\nedition = "2021"\n'
                f'[dependencies]\n{crate} = {{ path = ".." }}\n'
                f"[profile.release]\n{self.options}\n[workspace]\n"
            )


PACKAGES = {
    package.name: package
    for package in (
        Package("jansson", AUTOTOOLS, "-O2", "--disable-static"),
        Package("libogg", AUTOTOOLS, "-O3"),
        Package("libyaml", AUTOTOOLS, "-O2 -g -fstack-protector-strong", "--disable-static"),
        Package("cjson", CMAKE, "-Os", "-DENABLE_CJSON_TEST=OFF -DENABLE_CJSON_UTILS=ON"),
        Package("json-c", CMAKE, "-O1", "-DBUILD_TESTING=OFF -DDISABLE_WERROR=ON"),
        Package("googletest", CMAKE, "-O2", "-DBUILD_GMOCK=OFF"),
        Package(
            "pugixml",
            CMAKE,
            "-O2 -flto",
            "-DBUILD_SHARED_LIBS=ON -DCMAKE_SHARED_LINKER_FLAGS=-fuse-ld=lld"
            " -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld",
        ),
        Package("tinyxml2", MESON, "-O2 -g", "-Dtests=false"),
        Package(
            "fribidi",
            MESON,
            "-O2 -flto=thin",
            "-Ddocs=false -Dc_link_args=-fuse-ld=lld",
        ),
        Package(
            "rust-httparse",
            CARGO,
            "-Copt-level=3",
            'lto = "thin"',
            main='println!("{:?}", httparse::Request::new(&mut []).parse(b"GET /"));',
        ),
    )
}
