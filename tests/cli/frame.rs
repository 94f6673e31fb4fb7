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
    for arguments in ["--demo devinfo -v", "--demo snapshot", "completions bash", "show_gids"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = ibv(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]), "{arguments}");
        let full =
            shell(&format!("$IBV {arguments} >/dev/full")).run().says("No space left on device");
        assert!(matches!(full.code, Some(1 | 2)));
    }
}
