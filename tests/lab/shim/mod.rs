//! What Soft-RoCE never reports, through a stand-in for libibverbs. Needs a C compiler.

use std::process::Command;

use crate::assert_same_as_stock;
use crate::common::tree::Tree;
use crate::common::*;

struct Shim(Tree);

impl Shim {
    fn build() -> Self {
        let tree = Tree::new();
        tree.write("class/infiniband/full/board_id", "MT_0000000838");
        let source = format!("{ROOT}/tests/lab/shim/devices");
        let mut cc = command("cc", "-shared -fPIC -Wall -Werror -o libibverbs.so.1");
        cc.arg(format!("{source}.c")).arg(format!("-Wl,--version-script={source}.map"));
        cc.current_dir(tree.path("")).run().ok();
        Self(tree)
    }

    fn load<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let folder = self.0.path("");
        command
            // Only Debian's tools take the stand-in; another build's name their own library.
            .env("PATH", "/usr/bin")
            .env("LD_LIBRARY_PATH", &folder)
            .env("SHIM_SYSFS", &folder)
            .env("SYSFS_PATH", &folder)
    }
}

#[test]
#[ignore = "lab"]
fn every_field_matches_debians() {
    let shim = Shim::build();
    for arguments in ["", "-v", "-l", "-v -d full -i 2", "-v -i 3", "-v -d old", "-d closed"] {
        assert_same_as_stock("ibv_devinfo", arguments, |command| _ = shim.load(command));
    }
    assert_same_as_stock("ibv_devices", "", |command| _ = shim.load(command));
    let ours = shim.load(&mut linked("ibv_devinfo", "-v")).run();
    ours.says("IBV_TM_CAP_RC").says("SUPPORT_RAW_PACKET").says("12X (8)").says("100.0 Gbps (128)");
}

#[test]
#[ignore = "lab"]
fn xdr_is_reported_where_the_library_can() {
    let shim = Shim::build();
    shim.load(&mut linked("ibv_devinfo", "-v -d full"))
        .env("SHIM_XDR", "1")
        .run()
        .says("200.0 Gbps (256)");
}

#[test]
#[ignore = "lab"]
fn virtual_functions_get_a_column() {
    let shim = Shim::build();
    shim.0
        .infiniband(0)
        .infiniband(1)
        .make_vf(1, 0)
        .link("class/infiniband/full/device", &Tree::function(1));
    assert_eq!(
        shim.load(&mut linked("ibv_devices", "")).run().ok().stdout,
        "    device          \t   node GUID\t        type\n    \
         ------          \t----------------\t----\n    \
         noise           \t0002c90300000001\t PF\n    \
         old             \t0002c90300000002\t PF\n    \
         closed          \t0002c90300000003\t PF\n    \
         full            \t0002c90300000000\t VF\n"
    );
}

#[test]
#[ignore = "lab"]
fn a_provider_that_crashes_or_hangs_costs_only_its_device() {
    let shim = Shim::build();
    for fault in ["crash", "hang"] {
        let ran = shim.load(&mut linked("ibv_devinfo", "")).env("SHIM_FAULT", fault).run();
        ran.exits(1).says("hca_id: noise").says("hca_id: old");
    }
}
