"""Building the Dockerfile and running it: with Docker where an engine answers, else buildah."""

import contextlib
import json
import os
import shutil
import ssl
import subprocess
import uuid
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "prompt-gate-tests"
_CERTIFICATES = "/usr/local/share/ca-certificates/host.crt"
_PIP_SETTINGS = ("index-url", "trusted-host", "proxy", "default-timeout")


def _run(*command, env=None, check=True):
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    assert not check or done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done


@contextlib.contextmanager
def find_engine(folder):
    answers = shutil.which("docker") and _run("docker", "info", check=False).returncode == 0
    engine = Docker() if answers else Buildah(folder)
    try:
        yield engine
    finally:
        engine.clean()


def _options(flag, pairs, joiner):
    return [word for key, value in pairs.items() for word in (flag, f"{key}{joiner}{value}")]


class Docker:
    def __init__(self):
        self._images = []

    def build(self, **arguments):
        name = f"prompt-gate-test:{uuid.uuid4().hex}"
        _run("docker", "build", *_options("--build-arg", arguments, "="), "-t", name, ROOT)
        self._images.append(name)
        return name

    def config(self, image):
        return json.loads(_run("docker", "inspect", image).stdout)[0]["Config"]

    def run(self, image, *args, mounts=None, env=None, workdir="/", entrypoint=None):
        options = [*_options("-v", mounts or {}, ":"), *_options("-e", env or {}, "=")]
        options += ["--entrypoint", entrypoint] if entrypoint else []
        start = "docker", "run", "--rm", "--network=host", "-w", workdir
        return _run(*start, *options, image, *args, check=False)

    def clean(self):
        for image in self._images:
            _run("docker", "rmi", image, check=False)


class Buildah:
    """Needs root, and no daemon, namespace or registry of images."""

    def __init__(self, folder):
        assert shutil.which("buildah") and os.geteuid() == 0, (
            "These tests need a Docker engine, or else root, buildah and debootstrap."
        )
        self._folder = folder
        self._env = os.environ | {"BUILDAH_ISOLATION": "chroot", "STORAGE_DRIVER": "vfs"}
        self._containers = {}
        scratch = self._buildah("from", "scratch").stdout.strip()
        self._buildah("add", "--quiet", scratch, _bare_debian(), "/")
        self._take_host_settings(Path(self._buildah("mount", scratch).stdout.strip()))
        self._buildah("commit", "--quiet", "--rm", scratch, "localhost/base")

    def build(self, **arguments):
        name = f"localhost/prompt-gate:{uuid.uuid4().hex}"
        options = _options("--build-arg", {"BASE": "localhost/base", **arguments}, "=")
        self._buildah("build", "--pull-never", *options, "-t", name, ROOT)
        return name

    def config(self, image):
        inspected = self._buildah("inspect", "--type=image", image).stdout
        return json.loads(inspected)["OCIv1"]["config"]

    def run(self, image, *args, mounts=None, env=None, workdir="/", entrypoint=None):
        """`buildah run` ignores an image's entrypoint and command, so they are spelled out."""
        if image not in self._containers:
            self._containers[image] = self._buildah("from", "--pull-never", image).stdout.strip()
        config = self.config(image)
        command = [entrypoint, *args] if entrypoint else [*config["Entrypoint"], *args]
        command += [] if entrypoint or args else config["Cmd"]
        options = [*_options("-v", mounts or {}, ":"), *_options("-e", env or {}, "=")]
        options += ["--workingdir", workdir]
        return self._buildah("run", *options, self._containers[image], "--", *command, check=False)

    def clean(self):
        self._buildah("rm", "--all", check=False)
        self._buildah("rmi", "--all", "--force", check=False)

    def _buildah(self, *args, check=True):
        store = "--root", self._folder / "store", "--runroot", self._folder / "run"
        return _run("buildah", *store, *args, env=self._env, check=check)

    def _take_host_settings(self, root):
        """Whatever this host needs to reach packages goes in the base, not the Dockerfile."""
        settings = [
            f"{name} = {value}"
            for name in _PIP_SETTINGS
            if (value := os.environ.get(f"PIP_{name.upper().replace('-', '_')}"))
        ]
        if bundle := os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile:
            target = root / _CERTIFICATES.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(bundle, target)
            settings.append(f"cert = {_CERTIFICATES}")
        (root / "etc/pip.conf").write_text("\n".join(["[global]", *settings, ""]))
        apt = _run("apt-config", "dump", "Acquire").stdout.splitlines()
        wanted = [line for line in apt if "::Proxy" in line or "::Check-" in line]
        (root / "etc/apt/apt.conf.d/99host").write_text("\n".join([*wanted, ""]))


def _bare_debian():
    """An archive of Debian with neither Python nor git, kept between runs."""
    archive, tree = CACHE / "bookworm.tar", CACHE / "bookworm"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "bookworm.lock"):
        if not archive.exists():
            shutil.rmtree(tree, ignore_errors=True)
            _run("debootstrap", "--variant=minbase", "bookworm", tree)
            unwanted = "./dev/*", "./var/cache/apt/archives/*.deb", "./usr/share/doc/*"
            partial = archive.with_suffix(".partial")
            _run(
                "tar", *(f"--exclude={path}" for path in unwanted), "-cf", partial, "-C", tree, "."
            )
            partial.rename(archive)
            shutil.rmtree(tree)
    return archive
