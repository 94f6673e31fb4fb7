use rustix::process::Signal;

use super::*;

#[test]
#[ignore = "lab"]
fn a_healthy_host_raises_no_alarm() {
    ibv("doctor -v --interval 100ms")
        .run()
        .ok()
        .says("NCCL takes GID 1 (192.0.2.1)")
        .says("shared, so every namespace");
}

#[test]
#[ignore = "lab"]
fn a_containers_missing_layers_are_named() {
    let hidden = hide_device_files();
    ibv("doctor").run().exits(2).says("critical stack.device_files").says("uverbs0 is missing");
    sh(
        "n=$(cat /sys/class/infiniband_verbs/uverbs0/dev); mknod /dev/infiniband/uverbs0 c ${n/:/ }",
    );
    ibv("doctor").run().exits(1).says("only 1 of 2 devices");
    drop(hidden);
    let provider = hide_providers();
    ibv("doctor")
        .run()
        .exits(2)
        .says("critical stack.provider")
        .says("apt install ibverbs-providers");
    drop(provider);
    shimmed("SHIM_CRASH", "ibv_open_device", "doctor")
        .run()
        .exits(2)
        .says("the provider crashed (SIGABRT)");
    shell("ulimit -l 64; setpriv --reuid 65534 $IBV doctor").run().exits(1).says("may lock 64 KiB");
}

#[test]
#[ignore = "lab"]
fn a_provider_of_the_wrong_abi_is_named_with_both_numbers() {
    let files = "/sys/class/infiniband_verbs/uverbs0/abi_version";
    let _abi = change(
        &format!("echo 99 > /tmp/abi; mount --bind /tmp/abi {files}"),
        &format!("umount {files}"),
    );

    let ran = shimmed("SHIM_NO_NETLINK", "1", "doctor").run();
    ran.exits(2)
        .says("does not support the kernel ABI of 99 (supports")
        .says("mount the host's provider");
}

#[test]
#[ignore = "lab"]
fn a_shared_subnet_needs_arp_or_routing_settings() {
    let _flux = change(
        "sysctl -q net.ipv4.conf.all.arp_ignore=0",
        "sysctl -q net.ipv4.conf.all.arp_ignore=1",
    );
    ibv("doctor").run().exits(1).says("lab0 (192.0.2.1/24) shares its subnet with lab1");
    let rules = |verb| format!("for n in 1 2; do ip rule {verb} from 192.0.2.$n table 10$n; done");
    let _routed = change(&rules("add"), &rules("del"));
    ibv("doctor").run().ok();
}

#[test]
#[ignore = "lab"]
fn the_connection_managers_file_and_nccls_interface_are_checked() {
    let _hidden =
        change("mv /dev/infiniband/rdma_cm /dev/cm", "mv /dev/cm /dev/infiniband/rdma_cm");
    ibv("doctor").run().exits(1).says("/dev/infiniband/rdma_cm is missing");
    let with = |list| ibv("doctor --ignore-rule stack -v").env("NCCL_SOCKET_IFNAME", list).run();
    with("^lo").ok().says("NCCL sets up over lab");
    with("ib0").exits(2).says("matches no interface");
}

#[test]
#[ignore = "lab"]
fn soft_roces_retries_under_loss_are_a_warning() {
    let _neighbours = fixed_neighbours();
    let _loss = lose(5, "lab0");
    let _server = serve(&mut command("ibv_rc_pingpong", "-d rxe0 -g 1 -e -n 1000000"));
    let _client = command("ibv_rc_pingpong", "-d rxe1 -g 1 -e -n 1000000 127.0.0.1").start();
    ibv("doctor --interval 5s").run().exits(1).says("completer_retry_err rose by");
}

#[test]
#[ignore = "lab"]
fn the_receiver_of_a_lossy_link_warns_too() {
    let _neighbours = fixed_neighbours();
    let _loss = lose(5, "lab1");
    let _server = serve(&mut ibv("bw -d rxe0 --keep"));
    let gaps = || sh("cat /sys/class/infiniband/rxe0/ports/1/hw_counters/out_of_seq_request");
    let gaps = || gaps().trim().parse::<u64>().unwrap();
    let doctor = ibv("doctor -d rxe0 --interval 1h").start().awaiting("Watching");
    let before = gaps();
    let start = || ibv("bw -d rxe1 -D 1h 127.0.0.1").start();
    let mut client = start();
    wait_until("the receiver sees gaps", || {
        // At this loss a client may run out of retries.
        if client.has_ended() {
            client = start();
        }
        gaps() >= before + 20
    });
    doctor.signal(Signal::INT).finish().exits(1).says("out_of_seq_request rose by");
}

#[test]
#[ignore = "lab"]
fn the_errors_that_only_an_interface_counts_are_judged() {
    let module = built("dcb.ko");
    let _device = change(
        &format!(
            "insmod {module:?}; ip address add 203.0.113.1/24 dev dcb0; ip link set dcb0 up
             rdma link add damaged type rxe netdev dcb0"
        ),
        "rdma link del damaged; rmmod dcb",
    );
    let after_a_rise = |statistic: &str| {
        let doctor = ibv("doctor -d damaged --interval 1h").start().awaiting("Watching");
        std::fs::write(format!("/sys/module/dcb/parameters/{statistic}"), "900").unwrap();
        doctor.signal(Signal::INT).finish()
    };
    after_a_rise("rx_corrected_bits_phy").ok();
    after_a_rise("rx_crc_errors_phy").exits(1).says("rx_crc_errors_phy rose by 900");
}

#[test]
#[ignore = "lab"]
fn a_bond_shows_its_members_and_one_that_is_down() {
    let _bond = change(
        "modprobe bonding max_bonds=0; ip link add bond0 up type bond mode balance-xor miimon 100
         for n in 0 1; do
             ip link add leg$n type veth peer name far$n; ip link set far$n up
             ip link set leg$n master bond0
         done
         ip address add 198.51.100.1/24 dev bond0; rdma link add rxe2 type rxe netdev bond0",
        "rdma link del rxe2; for link in bond0 leg0 leg1; do ip link del $link; done",
    );
    let shows = |words: &str| squeezed(&ibv("devices").run().stdout).contains(words);
    wait_until("both are up", || shows("bond0 (balance-xor, 20 Gb/s) bonds leg0, leg1."));
    sh("ip link set far1 down");
    wait_until("one is down", || shows("bond0 (balance-xor, 10 Gb/s) bonds leg0, leg1 (down)."));
    ibv("doctor").run().exits(1).says("leg1 has no link");
}

#[test]
#[ignore = "lab"]
fn a_flap_during_the_interval_is_critical() {
    let doctor = ibv("doctor --interval 1h").start().awaiting("Watching");
    let flaps = || sh("cat /sys/class/infiniband/rxe0/ports/1/hw_counters/link_downed");
    let before = flaps();
    let down = change("ip link set lab0 down", "ip link set lab0 up");
    wait_until("the flap is counted", || flaps() != before);
    drop(down);
    doctor.signal(Signal::INT).finish().exits(2).says("link_downed rose by");
}

#[test]
#[ignore = "lab"]
fn a_device_can_be_removed_during_the_interval() {
    let _spare = change(
        "ip link add spare up type veth peer name far; rdma link add rxe2 type rxe netdev spare",
        "ip link del spare",
    );
    let doctor = ibv("doctor --interval 1h").start().awaiting("Watching");
    sh("timeout 3 rdma link del rxe2");
    doctor.signal(Signal::TERM).finish().exits(1).says("rxe2: it was removed during the interval");
}

#[test]
#[ignore = "lab"]
fn a_flap_that_has_ended_is_found_in_the_kernels_log() {
    let _device = change(
        "ip link add flap0 type veth peer flap1; ip address add 203.0.113.1/24 dev flap0
         ip link set flap0 up; ip link set flap1 up; rdma link add flapper type rxe netdev flap0",
        "rdma link del flapper; ip link del flap0",
    );
    let doctor = "doctor -d flapper --since 1h";
    let is_in = |state: &str| sh("cat /sys/class/infiniband/flapper/ports/1/state").contains(state);
    wait_until("the port is up", || is_in("ACTIVE"));
    ibv(doctor).run().ok();
    let minute = || sh("date -u +%FT%H:%M").trim().to_owned();
    let before = minute();
    for (link, state) in [("down", "DOWN"), ("up", "ACTIVE")] {
        sh(&format!("ip link set flap0 {link}"));
        wait_until("the port follows", || is_in(state));
    }
    let minutes = [before, minute()];
    let told = ibv(doctor).run().exits(1).says("flapper/1: its link went down 1 time").stdout;
    assert!(minutes.iter().any(|minute| told.contains(minute)), "{told}");
    let unprivileged = format!("setpriv --reuid 65534 $IBV {doctor} -v --ignore-rule stack");
    shell(&unprivileged).run().ok().says("reading it needs root or CAP_SYSLOG");
}
