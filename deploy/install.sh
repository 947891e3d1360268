#!/usr/bin/env bash
# Installs, upgrades or removes the edgeface service. See docs/reference/install.md.
set -euo pipefail
umask 022

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
root=${EDGEFACE_INSTALL_ROOT:-} # the tests' stand-in for /
releases=$root/opt/edgeface
current=$releases/current
config=$root/etc/edgeface/edgeface.toml
state=$root/var/lib/edgeface
old_state=$releases/old-state
cache=$root/var/cache/edgeface
launcher=$root/usr/local/bin/edgeface
unit=$root/etc/systemd/system/edgeface.service
web_unit=$root/etc/systemd/system/edgeface-web.service
watchdog=$root/etc/systemd/system.conf.d/60-edgeface-watchdog.conf
sudoers=$root/etc/sudoers.d/edgeface
udev_rules=$root/etc/udev/rules.d/60-edgeface.rules
python=$root/usr/bin/python3
readonly NEEDED_MEGABYTES=1200
# The files to move to a new card. Home Assistant knows the door by an id made from machine-id.
readonly MOVED_FILES=(etc/edgeface var/lib/edgeface etc/credstore etc/machine-id)

usage() {
    cat <<'END'
Usage: sudo deploy/install.sh --pin N --polarity active-high    the first time, with a relay
       sudo deploy/install.sh --config FILE                     the first time, with a smart lock
       sudo deploy/install.sh                                   upgrade, or apply a new pin
       sudo deploy/install.sh --uninstall                       remove the program, keep the data

  --pin N             the GPIO (BCM) number of the relay's input, such as 17
  --polarity LEVEL    active-high if a high pin unlocks, active-low if a low pin does
  --external-pull-up  a resistor pulls the pin up to 3.3 V; active-low needs one
  --speaker DEVICE    a speaker that tells visitors what to do, as `aplay -L` names it
  --indicator-pin N   an LED or buzzer that does so by blinks; with no speaker or MQTT, fit one
  --lamp-pin N        a lamp beside the camera, for the night: see docs/reference/hardware.md
  --config FILE       start from this config: see docs/reference/smart-locks.md
  --web, --no-web     turn the site for phones on or off; it is on for a new door
  --networks FOLDER   take the face networks from there, for a door without the internet
END
}

say() { printf '%s\n' "$*"; }
fail() { say "install.sh: $*" >&2 && exit 1; }
refuse() { say "install.sh: $*" >&2 && exit 2; }

read_options() {
    action=install pin='' polarity='' pull_up='' indicator='' lamp='' speaker=''
    given_config='' networks='' web=''
    # A new door gets the site. Any other door keeps it on or off, as it was.
    if [[ -e $web_unit || (! -e $unit && ! -e $state/model.onnx) ]]; then web=true; fi
    while (($#)); do
        case $1 in
        --pin=* | --polarity=* | --indicator-pin=* | --lamp-pin=* | --speaker=* | --config=* | \
            --networks=*)
            set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue
            ;;
        --pin | --indicator-pin | --lamp-pin)
            [[ ${2:-} =~ ^(0|[1-9][0-9]{0,2})$ ]] || refuse "$1 takes a GPIO number, such as 17."
            case $1 in --pin) pin=$2 ;; --lamp-pin) lamp=$2 ;; *) indicator=$2 ;; esac
            shift
            ;;
        --speaker)
            [[ ${2:-} =~ ^[[:alnum:]_][[:alnum:]_:=,.-]*$ ]] ||
                refuse "--speaker takes a name from \`aplay -L\`, such as plughw:CARD=Device,DEV=0."
            speaker=$2 && shift
            ;;
        --config)
            [[ -f ${2:-} ]] || refuse "--config takes a config file."
            given_config=$2 && shift
            ;;
        --networks)
            [[ -d ${2:-} ]] || refuse "--networks takes the folder that holds the networks."
            networks=$2 && shift
            ;;
        --web) web=true ;;
        --no-web) web='' ;;
        --polarity)
            [[ ${2:-} =~ ^active-(high|low)$ ]] || refuse "--polarity is active-high or active-low."
            polarity=$2 && shift
            ;;
        --external-pull-up) pull_up=true ;;
        --uninstall) action=uninstall ;;
        -h | --help) usage && exit ;;
        *) refuse "Unknown option ${1@Q}. --help lists the options." ;;
        esac
        shift
    done
}

check_system() {
    local architecture
    # Not uname: 32-bit Raspberry Pi OS runs on a 64-bit kernel.
    architecture=$(dpkg --print-architecture 2>/dev/null) || architecture='not Debian'
    case $architecture in
    arm64 | amd64) ;;
    armhf | armel | i386)
        fail "This is a 32-bit system ($architecture), for which Numba is not built." \
            "Write Raspberry Pi OS (64-bit) to the card, or install 64-bit Debian."
        ;;
    *) fail "This is for 64-bit Raspberry Pi OS or Debian, and this system is $architecture." ;;
    esac
    [[ $(id -u) == 0 ]] || fail "Run this with sudo."
    [[ -d $root/run/systemd/system ]] || fail "The service needs systemd, which is not running."
    exec 9>"$root/run/edgeface-install.lock"
    flock --nonblock 9 || fail "Another install is running."
}

check_python() {
    [[ -x $python ]] || fail "This needs Python 3.13 or later: sudo apt install python3"
    if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 13))'; then return; fi
    local needs="edgeface needs Python 3.13, which comes with Raspberry Pi OS Trixie."
    [[ -e $config ]] || fail "$needs Write Trixie (64-bit) to the card, and run this again."
    fail "$needs Nothing has changed, and this door keeps working as it is.
Move it to a new card. A backup is not enough for that: it leaves out phones, passwords and what
the door has learned.
1. Write Trixie (64-bit) to a new card, with this Pi's host name.
2. Here, stop the door and pack its files. Copy door.tar to your computer, and keep it private.
     sudo systemctl stop edgeface${web:+ edgeface-web}
     (umask 077; sudo tar -C / -c --ignore-failed-read ${MOVED_FILES[*]} >door.tar)
3. Start the Pi from the new card, and copy door.tar and this checkout to it. Then:
     sudo tar -C / -xf door.tar
     sudo deploy/install.sh${web:+ --web}
     sudo reboot
Keep the old card until the door works. docs/reference/install.md has more."
}

check_wiring_options() {
    if [[ $given_config ]]; then
        [[ ! $pin$polarity$pull_up$indicator$lamp$speaker ]] ||
            refuse "With --config, the wiring goes in that file."
        [[ ! -e $config ]] || cmp --silent -- "$given_config" "$config" ||
            refuse "There is a $config already, and it is never overwritten." \
                "Edit it, then run this without --config."
    elif [[ ! -e $config ]]; then
        [[ $pin && $polarity ]] || refuse "Say how the relay is wired, for example" \
            "--pin 17 --polarity active-high. A wrong polarity holds the door open:" \
            "docs/reference/hardware.md shows how to tell. For a smart lock, see docs/reference/smart-locks.md."
        [[ $polarity == active-high || $pull_up ]] || refuse "An active-low relay can unlock at" \
            "boot or after a crash. Use an active-high one, or fit a pull-up resistor to 3.3 V" \
            "and add --external-pull-up."
    elif ! { config_says pin "$pin" && config_says polarity "$polarity" &&
        config_says indicator_pin "$indicator" && config_says pin "$lamp" lamp &&
        config_says device "$speaker" speaker; }; then
        refuse "$config has other wiring, and it is never overwritten." \
            "Edit it, then run this without options."
    fi
}

# Whether the key $1 has the value $2, in the table $3 or else in [lock].
config_says() {
    [[ -z $2 ]] || sed -n "/^\s*\[${3:-lock}\]/,/^\s*\[/p" "$config" |
        grep -E "^\s*$1\s*=\s*[\"']?$2\b" >/dev/null
}

install_packages() {
    local package wanted=(alsa-utils python3-numpy python3-venv sudo) missing=()
    # From apt, because it must match the system's libcamera.
    if grep -qsa 'Raspberry Pi' "$root/proc/device-tree/model"; then wanted+=(python3-picamera2); fi
    for package in "${wanted[@]}"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    if ((${#missing[@]})); then
        say "Installing ${missing[*]}"
        apt-get -qq update
        DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
            install --no-install-recommends "${missing[@]}"
    fi
}

create_user() {
    groupadd --system --force gpio
    id edgeface &>/dev/null || useradd --system --user-group --groups gpio,video \
        --home-dir /var/lib/edgeface --shell /usr/sbin/nologin edgeface
    usermod --append --groups audio edgeface # for `doctor`, while the service is stopped
    install -d -m 750 -g edgeface "${config%/*}"
    install -d -m 700 -o edgeface -g edgeface "$state" "$cache"
    # Files that were copied from another card still have that card's user and group numbers.
    chown -R --no-dereference edgeface: "$state"
    chgrp -R --no-dereference edgeface "${config%/*}"
}

# Each release is a virtual environment of its own, so the door runs on while the next is built.
build_release() {
    local numpy fingerprint free extras
    numpy=$("$python" -I -c 'import numpy; print(numpy.__version__)')
    fingerprint=$(
        cd "$checkout"
        "$python" --version && say "$numpy"
        find edgeface systemd pyproject.toml -name __pycache__ -prune -o -type f -print0 |
            LC_ALL=C sort -z | xargs -0 sha256sum
    )
    release=$releases/$(sha256sum <<<"$fingerprint" | cut -c 1-12)
    [[ ! -e $release/edgeface.service ]] || return 0

    mkdir -p "$releases"
    remove_other_releases
    free=$(df --block-size=1M --output=avail "$releases" | tail -1)
    ((free >= NEEDED_MEGABYTES)) ||
        fail "This needs $NEEDED_MEGABYTES MB free in $releases, and there are $((free))."
    say "Building $release, which takes some minutes"
    rm -rf "$release"
    "$python" -I -m venv --system-site-packages "$release"
    mapfile -t extras < <("$python" -I -c '
import sys, tomllib
extras = tomllib.load(sys.stdin.buffer)["project"]["optional-dependencies"]
wanted = extras["pi"] + extras["web"]
print(*(each for each in wanted if not each.startswith("picamera2")), sep="\n")
' <"$checkout/pyproject.toml")
    # apt's picamera2 fails to import beside any numpy but apt's own, so pip has to keep that one.
    # /tmp may be a small RAM disk. Only pyvips has no wheel, and it needs no compiler.
    TMPDIR=$root/var/tmp "$release/bin/python" -I -m pip install --quiet --no-cache-dir \
        --no-compile --no-warn-conflicts --prefer-binary \
        "$checkout" "numpy==$numpy" "${extras[@]}" ||
        fail "pip failed, and the service is as it was. Check the network, then run this again."
    "$release/bin/python" -I -m compileall -qq -j 2 -x '/(tests?|cuda|reference|pip)/' \
        "$release/lib" || true # a file that is not compiled now is compiled on import
    cp "$checkout/systemd/edgeface-web.service" "$release/"
    sync --file-system "$release"
    cp "$checkout/systemd/edgeface.service" "$release/" # last: it marks the release as complete
}

remove_other_releases() {
    local folder
    for folder in "$releases"/*; do
        [[ $folder -ef $current ]] || rm -rf "$folder"
    done
}

set_up() { "$release/bin/python" -I -m edgeface.provision.setup "$@" "$root/"; }

first_config() {
    if [[ $given_config ]]; then
        cat -- "$given_config"
        return
    fi
    sed -e "s/^pin = .*/pin = $pin/" -e "s/^polarity = .*/polarity = \"$polarity\"/" \
        ${pull_up:+-e 's/^# external_pull_up = .*/external_pull_up = true/'} \
        ${indicator:+-e "s/^# indicator_pin = .*/indicator_pin = $indicator/"} \
        ${lamp:+-e 's/^# \[lamp\]/[lamp]/' -e "s/^# pin = 25/pin = $lamp/"} \
        ${speaker:+-e 's/^# \[speaker\]/[speaker]/' -e "s/^# device = .*/device = \"$speaker\"/"} \
        "$checkout/deploy/edgeface.toml"
}

configure() {
    local candidate=$config
    if [[ ! -e $config ]]; then
        candidate=$config.new
        first_config >"$candidate"
    fi
    set_up config "$candidate"
    [[ $candidate == "$config" ]] || mv "$candidate" "$config"
    chgrp edgeface "$config"
    chmod 640 "$config"
    install -D -m 440 "$checkout/deploy/edgeface.sudoers" "$sudoers"
    install -D -m 644 "$checkout/deploy/edgeface.rules" "$udev_rules"
    install -D -m 644 "$checkout/deploy/watchdog.conf" "$watchdog" # daemon-reload starts it
    udevadm control --reload
    udevadm trigger --subsystem-match=gpio --settle
}

fetch_networks() {
    if EDGEFACE_MODELS=${networks:-${EDGEFACE_MODELS:-}} set_up networks "$config"; then return; fi
    [[ ! $networks ]] || refuse "$networks lacks a network. docs/reference/install.md says how to fill it."
    say "The door goes on without the networks, which enrolment needs. Run this again with the" \
        "internet, or with --networks FOLDER: see docs/reference/install.md."
}

# The site's unit stays in place, because it is how the next run knows that the site is wanted.
stop_service() {
    [[ ! -e $web_unit ]] || systemctl stop edgeface-web
    [[ ! -e $unit ]] || systemctl stop edgeface # which locks the door
}

start_site() {
    if [[ $web && -e $current/edgeface-web.service ]]; then
        install -m 644 "$current/edgeface-web.service" "$web_unit" && systemctl daemon-reload &&
            systemctl --quiet enable --now edgeface-web
    elif [[ -e $web_unit ]]; then
        systemctl --quiet disable edgeface-web && rm "$web_unit"
    fi
}

start_release() {
    stop_service || return
    ln -sfn "$1" "$current.new" && mv -T "$current.new" "$current" &&
        ln -sfn "$current/bin/edgeface" "$launcher" &&
        install -D -m 644 "$1/edgeface.service" "$unit" &&
        systemctl daemon-reload && systemctl --quiet enable edgeface || return
    start_site || say "The site did not start: see \`journalctl -u edgeface-web\`."
    sync
    systemctl start edgeface
}

has_model() { [[ $("$launcher" status --json 2>/dev/null) == *'"model_checksum": "'* ]]; }

# Runs a `find` action on each part of the state folder that a new release may migrate.
on_migrated_state() {
    find "$state" -mindepth 1 -maxdepth 1 ! -name networks ! -name snapshots ! -name relock-owed "$@"
}

# The old release cannot read what a new one has migrated, so it needs a copy to go back to.
copy_state() {
    rm -rf "$old_state" && install -d -m 700 "$old_state" &&
        on_migrated_state -exec cp -a -t "$old_state" {} +
}

go_back_to() {
    stop_service && on_migrated_state -exec rm -rf {} + &&
        find "$old_state" -mindepth 1 -maxdepth 1 -exec mv -t "$state" {} + && start_release "$1"
}

switch_over() {
    local before had_model=''
    before=$(readlink -e "$current") || before=$release
    if has_model; then had_model=true; fi
    say "Starting the service. With a model, a new release first compiles for some minutes."
    trap '' HUP # a dropped ssh session must not leave the service stopped
    stop_service || true
    if [[ ! $before -ef $release ]] && ! copy_state; then
        rm -rf "$old_state"
        systemctl start edgeface
        [[ ! -e $web_unit ]] || systemctl start edgeface-web
        fail "The door's data could not be copied for safety, so the old release is running" \
            "again. Free some space on the card, then run this again."
    fi
    if start_release "$release" && { [[ ! $had_model ]] || has_model; }; then
        remove_other_releases
        find "$cache" -type f ! -newer "$release/edgeface.service" -delete # and their kernels
        return
    fi
    journalctl --unit=edgeface --lines=15 --no-pager >&2 || true
    if [[ ! $before -ef $release ]] && go_back_to "$before"; then
        rm -rf "$old_state"
        fail "The new release does not work (see above), so the old one is running again."
    fi
    fail "The service does not work (see above). \`sudo edgeface doctor\` may say more."
}

say_what_is_next() {
    say "edgeface is running. Check it with: sudo edgeface doctor"
    if [[ ! $web ]]; then
        has_model || say "Give someone access with: sudo edgeface enrol NAME"
    elif [[ $("$launcher" pair --list) ]]; then
        say "Pair another phone with: sudo edgeface pair"
    else
        say "Pair your phone now, and do the rest there. For a new code, run: sudo edgeface pair"
        "$launcher" pair || true # the door works without a phone
    fi
}

uninstall() {
    stop_service
    [[ ! -e $web_unit ]] || systemctl --quiet disable edgeface-web
    [[ ! -e $unit ]] || systemctl --quiet disable edgeface
    rm -rf "$unit" "$web_unit" "$launcher" "$sudoers" "$udev_rules" "$watchdog" "$releases" "$cache"
    systemctl daemon-reload
    say "edgeface is removed. Its config, its data and their user are kept: ${config%/*}, $state."
    say "So are its lines in config.txt, which hold the door locked while the relay is wired."
}

main() {
    read_options "$@"
    check_system
    if [[ $action == uninstall ]]; then
        uninstall
        return
    fi
    check_python
    check_wiring_options
    install_packages
    create_user
    build_release
    configure
    fetch_networks
    set_up kernels "$config" || true # the first enrolment would compile them
    switch_over
    say_what_is_next
}

main "$@"
