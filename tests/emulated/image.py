"""A fresh arm64 Debian on a disk image, with systemd, sshd and an offline package store."""

import lzma
import shutil
import subprocess
from pathlib import Path

from rig.debian import building, cached, require, run, unpacked

SYSTEM = ("?essential", "apt", "mawk", "systemd-sysv", "udev", "dbus", "kmod", "openssh-server")
ON_OFFER = ("alsa-utils", "python3-numpy", "python3-venv", "sudo")  # the installer asks for these
BOOT_MODULES = ("virtio_mmio", "virtio_blk", "virtio_net", "crc32c_generic", "ext4")
# The kernel's test camera and loopback sound card, which are real devices to a program; a watchdog.
LATER_MODULES = ("vivid", "snd-aloop", "i6300esb")

FIRST_BOOT = """#!/bin/sh -ex
export PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive
mount -t proc proc /proc
ln -sf mawk /usr/bin/awk
touch /var/lib/dpkg/status
dpkg --force-depends --force-unsafe-io --install /debs/base-passwd_*.deb
dpkg --force-depends --force-unsafe-io --force-confold --install /debs/*.deb
rm -r /debs
useradd --create-home --groups sudo --password '*' pi
install -D -m 644 /root/.ssh/authorized_keys /home/pi/.ssh/authorized_keys
systemctl enable systemd-networkd
systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer fstrim.timer
echo first boot complete
"""

FILES = {
    "etc/apt/sources.list": "deb [trusted=yes] file:/srv/debs ./\n",
    "etc/pip.conf": "[global]\nno-index = true\nfind-links = /srv/wheels\n",
    "etc/hostname": "door\n",
    "etc/hosts": "127.0.0.1 localhost door\n",
    "etc/systemd/network/qemu.network": "[Match]\nType=ether\n[Network]\nAddress=10.0.2.15/24\n",
    "etc/modules-load.d/camera.conf": "\n".join([*LATER_MODULES, ""]),
    "etc/modprobe.d/camera.conf": "options vivid node_types=1 num_inputs=1\n",
    "boot/firmware/config.txt": "camera_auto_detect=1\n\n[cm4]\notg_mode=1\n",
}


def qemu_command(folder, disk, init="/sbin/init"):
    return [
        *("qemu-system-aarch64", "-nodefaults", "-no-reboot"),
        *("-machine", "virt", "-cpu", "cortex-a72", "-smp", "1", "-m", "1024", "-display", "none"),
        *("-kernel", folder / "kernel", "-initrd", folder / "initrd"),
        *("-append", f"console=ttyAMA0 quiet panic=-1 then={init}"),
        *("-drive", f"file={disk},format=raw,if=none,id=disk,cache=unsafe"),
        *("-device", "virtio-blk-device,drive=disk,bus=virtio-mmio-bus.0"),
    ]


def fresh_system():
    """A folder with `kernel`, `initrd`, `disk`, and the `key` that logs in as root and as pi."""
    folder = cached("system", SYSTEM, ON_OFFER, FIRST_BOOT, FILES)
    if folder.exists():
        return folder
    require(depmod="kmod", cpio="cpio", dpkg_scanpackages="dpkg-dev", fakeroot="fakeroot")
    with building(folder) as draft:
        root, system = draft / "root", unpacked(*SYSTEM)
        run("cp", "-a", system / "root", root)
        shutil.copytree(system / "debs", root / "debs")
        shutil.copytree(unpacked(*ON_OFFER) / "debs", root / "srv/debs")
        with (root / "srv/debs/Packages").open("w") as index:
            run("dpkg-scanpackages", ".", cwd=root / "srv/debs", stdout=index)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", draft / "key")
        login = {"root/.ssh/authorized_keys": (draft / "key.pub").read_text()}
        for name, text in (FILES | login | {"first-boot": FIRST_BOOT}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        (root / "first-boot").chmod(0o755)
        _add_kernel(draft, root)
        run("fakeroot", "mke2fs", "-q", "-t", "ext4", "-d", root, draft / "disk", "6G")
        shutil.rmtree(root)

        console = draft / "console"
        run(*qemu_command(draft, draft / "disk", "/first-boot"), "-serial", f"file:{console}")
        assert "\nfirst boot complete" in console.read_text(), f"see {console}"
    return folder


def _add_kernel(draft, root):
    """The kernel, an initrd that mounts the disk, and the later modules on that disk."""
    source = unpacked("linux-image-arm64", "busybox-static") / "root"
    [kernel] = source.glob("boot/vmlinuz-*")
    shutil.copy(kernel, draft / "kernel")
    release = kernel.name.removeprefix("vmlinuz-")
    if not (source / "lib").exists():  # from Trixie on, the modules are under /usr
        (source / "lib").symlink_to("usr/lib")
    run("depmod", "--basedir", source, release)

    def modules(*names):
        """Their files and those they depend on, in the order of loading."""
        options = ("--dirname", source, "--set-version", release, "--show-depends", "--all")
        said = run("modprobe", *options, *names, stdout=subprocess.PIPE, text=True).stdout
        lines = dict.fromkeys(said.splitlines())
        return [Path(line.split()[1]) for line in lines if line.startswith("insmod")]

    installed = root / "lib/modules" / release
    installed.mkdir(parents=True)
    for file in [*modules(*LATER_MODULES), *source.glob(f"lib/modules/{release}/modules.*")]:
        shutil.copy(file, installed)
    run("depmod", "--basedir", root, release)

    initrd = draft / "initrd-files"
    initrd.mkdir()
    shutil.copy(next(source.glob("**/bin/busybox")), initrd)
    script = ["#!/busybox sh", "/busybox mkdir -p /dev /disk"]
    for file in modules(*BOOT_MODULES):
        code = file.read_bytes()
        (initrd / file.stem).write_bytes(lzma.decompress(code) if file.suffix == ".xz" else code)
        script.append(f"/busybox insmod /{file.stem}")
    script += [
        "/busybox mount -t devtmpfs dev /dev",
        "/busybox mount -t ext4 /dev/vda /disk",
        "/busybox mount -t devtmpfs dev /disk/dev",
        '[ "$then" = /sbin/init ] && exec /busybox switch_root /disk /sbin/init',
        '/busybox chroot /disk "$then"',
        "/busybox sync",
        "/busybox poweroff -f",
    ]
    (initrd / "init").write_text("\n".join(script) + "\n")
    (initrd / "init").chmod(0o755)
    names = "\n".join(file.name for file in initrd.iterdir()).encode()
    with (draft / "initrd").open("wb") as archive:
        run("cpio", "--quiet", "-o", "-H", "newc", cwd=initrd, input=names, stdout=archive)
