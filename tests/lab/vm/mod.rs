//! The kernel's RDMA stack, inside `rdma-vm`: rxe0 on lab0 (192.0.2.1), rxe1 on lab1 (192.0.2.2).
//! The tests run one at a time, and each puts back what it changes.

mod inventory;

use std::path::Path;

use crate::common::*;

/// Runs a script that must succeed, and gives its stdout.
#[track_caller]
fn sh(script: &str) -> String {
    assert!(Path::new("/run/job/guest").exists(), "this test changes the host: run it in rdma-vm");
    shell(script).run().ok().stdout
}

/// A change to the guest, undone when dropped.
struct Change(String);

#[track_caller]
fn change(script: &str, undo: &str) -> Change {
    sh(script);
    Change(undo.to_owned())
}

impl Drop for Change {
    fn drop(&mut self) {
        let undone = shell(&self.0).run();
        if !std::thread::panicking() {
            undone.ok();
            let settled = "n_gids_found=4";
            wait_until("the lab is as it was", || {
                linked("show_gids", "").run().stdout.contains(settled)
            });
        }
    }
}

/// What a container without `/dev/infiniband` sees.
fn hide_device_files() -> Change {
    change("mount -t tmpfs none /dev/infiniband", "umount /dev/infiniband")
}
