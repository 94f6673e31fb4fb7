//! What every command shares: dispatch, links, errors and the standard streams.

use std::fs;

use crate::common::*;

#[test]
fn links_are_made_and_other_files_are_left() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ibstat"), "precious").unwrap();
    std::os::unix::fs::symlink("/nowhere/other", folder.path().join("ibv_devinfo")).unwrap();
    std::os::unix::fs::symlink("/nowhere/ibv", folder.path().join("ibv_devices")).unwrap();
    ibv("install-links")
        .arg(folder.path())
        .run()
        .exits(1)
        .says("ibstat: left alone")
        .says("ibv_devices: linked");
    ibv("install-links")
        .arg(folder.path())
        .run()
        .says("show_gids: already linked")
        .says("ibv_devinfo: left alone");
    assert_eq!(fs::read_to_string(folder.path().join("ibstat")).unwrap(), "precious");
    shell("./show_gids").current_dir(&folder).run().ok().says("n_gids_found=");
}

#[test]
fn a_mistake_in_the_arguments_is_json_when_asked() {
    for arguments in ["devices --json --bogus", "--demo devices --json --from x"] {
        assert_eq!(ibv(arguments).run().exits(2).json()["error"]["stage"], "arguments");
    }
    ibv("--sysfs /nowhere devices").run().exits(2).says("cannot read the sysfs tree /nowhere");
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    for arguments in [
        "--demo devices",
        "--demo devinfo -v",
        "--demo gid --json",
        "--demo pkey",
        "--demo snapshot",
        "--demo counters --prometheus",
        "--demo doctor --env",
        "--demo asyncwatch",
        "--demo pingpong -n 1",
        "selftest --list",
        "completions bash",
        "show_gids",
        "--help",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = ibv(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]), "{arguments}");
        let full =
            shell(&format!("$IBV {arguments} >/dev/full")).run().says("No space left on device");
        assert!(matches!(full.code, Some(1..=3)), "{arguments}");
    }
}

#[test]
fn no_file_takes_the_place_of_a_closed_stream() {
    let script = "$IBV --demo top <&- 2>&- >/dev/null & trap 'kill $!' EXIT
        until [[ $(readlink /proc/$!/exe) == */ibv && -e /proc/$!/fd/2 ]]; do sleep 0.01; done
        readlink /proc/$!/fd/{0,2}";
    assert_eq!(shell(script).run().ok().stdout, "/dev/null\n/dev/null\n");
}

#[test]
fn a_value_that_is_named_like_a_command_is_a_value() {
    let folder = tempfile::tempdir().unwrap();
    ibv("--demo snapshot --output doctor").current_dir(&folder).run().ok();
    let from_the_file = |arguments| ibv(arguments).current_dir(&folder).run().ok().stdout;
    assert_eq!(from_the_file("--from doctor gid"), from_the_file("gid --from doctor"));
    assert_eq!(from_the_file("--from doctor"), from_the_file("devices --from doctor"));
}

#[test]
fn completion_offers_this_hosts_devices() {
    let tree = crate::common::tree::Tree::new();
    let script = r#"PATH=${IBV%/*}:$PATH; source <(ibv completions bash)
        COMP_WORDS=(ibv mcast send -d mlx5_1) COMP_CWORD=4; _ibv ibv mlx5_1 -d; echo "${COMPREPLY[*]}""#;
    let ran = shell(script)
        .env("SYSFS_PATH", tree.infiniband(1).infiniband(2).infiniband(10).path(""))
        .run();
    assert_eq!(ran.ok().stdout, "mlx5_1 mlx5_10\n");
    for shell in ["zsh", "fish"] {
        assert!(
            !ibv("completions")
                .arg(shell)
                .run()
                .says("ibv devinfo --list")
                .stdout
                .contains("IBV_DEVICE")
        );
    }
}

#[test]
fn a_signal_ends_a_waiting_server_with_a_message() {
    for signal in [rustix::process::Signal::INT, rustix::process::Signal::TERM] {
        let server =
            ibv("pingpong -d soft --bind 127.0.0.1 -p 0 --json").start().awaiting("Listening");
        assert_eq!(server.signal(signal).finish().exits(2).json()["error"]["stage"], "interrupted");
    }
}

#[test]
fn the_binary_needs_glibc_alone() {
    let loaded = ibv("--version").env("LD_DEBUG", "files").run().ok().stderr;
    let needed: Vec<_> = loaded.lines().filter(|line| line.contains("needed by")).collect();
    let is_glibcs = |line: &&str| line.contains("file=libc.so") || line.contains("file=libm.so");
    assert!(needed.iter().all(is_glibcs), "{needed:?}");
}
