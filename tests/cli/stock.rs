//! The stock names that read sysfs. The lab compares them, and the others, with Debian's.

use crate::common::tree::Tree;
use crate::common::*;

#[test]
fn show_gids_keeps_the_scripts_tabs_and_order() {
    let tree = Tree::new();
    tree.infiniband(1).roce(0, &[]).gid(0, 10, "10.0.0.1", "RoCE v2").gid(
        0,
        2,
        "2001:db8::1",
        "RoCE v2",
    );
    assert_eq!(
        tree.linked("show_gids", "").run().ok().stdout,
        "DEV\tPORT\tINDEX\tGID\t\t\t\t\tIPv4  \t\tVER\tDEV\n\
         ---\t----\t-----\t---\t\t\t\t\t------------  \t---\t---\n\
         mlx5_0\t1\t0\tfe80:0000:0000:0000:0000:00ff:fe00:0000\t\t\tv1\teth0\n\
         mlx5_0\t1\t1\tfe80:0000:0000:0000:0000:00ff:fe00:0000\t\t\tv2\teth0\n\
         mlx5_0\t1\t10\t0000:0000:0000:0000:0000:ffff:0a00:0001\t10.0.0.1  \tv2\teth0\n\
         mlx5_0\t1\t2\t2001:0db8:0000:0000:0000:0000:0000:0001\t\t\tv2\teth0\n\
         mlx5_1\t1\t0\tfe80:0000:0000:0000:0002:c903:0001:0001\t\t\tv1\t\n\
         n_gids_found=5\n"
    );
    tree.linked("show_gids", "mlx5_1").run().ok().says("n_gids_found=1");
}

#[test]
fn ibdev2netdev_maps_ports_to_interfaces() {
    let tree = Tree::new();
    tree.infiniband(0).roce(1, &[]).write("class/net/eth1/carrier", "0");
    tree.write(&format!("{}/net/ib0.8001/mtu", Tree::function(0)), "2044");
    assert_eq!(
        tree.linked("ibdev2netdev", "").run().ok().stdout,
        "mlx5_0 port 1 ==> ib0 (Up)\nmlx5_1 port 1 ==> eth1 (Down)\n"
    );
    tree.linked("ibdev2netdev", "-v")
        .run()
        .ok()
        .says("0000:00:00.0 mlx5_0 (MT4129 - NA) fw 28.41.1000");
}

#[test]
fn ibstat_goes_on_past_an_unreadable_file() {
    let tree = Tree::new();
    tree.infiniband(0).infiniband(1).remove("class/infiniband/mlx5_0/ports/1/rate");
    tree.linked("ibstat", "")
        .run()
        .ok()
        .says("Rate: ??? Base lid: 10")
        .says("Rate: 400 Base lid: 11");
}

#[test]
fn ibstatus_echoes_each_file_and_names_one_that_it_cannot_read() {
    let tree = Tree::new();
    tree.infiniband(0).infiniband(1).remove("class/infiniband/mlx5_1/ports/1/rate");
    let both = tree.linked("ibstatus", "").run().ok().stdout;
    assert!(both.contains("\trate:\t\t 400 Gb/sec (4X NDR)\n\tlink_layer:\t InfiniBand\n\nInf"));
    tree.linked("ibstatus", "mlx5_1:1 none").run().exits(255).says("rate: unknown").says("'none'");
}
