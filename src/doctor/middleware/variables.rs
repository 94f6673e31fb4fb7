//! The variables that sway the libraries, and the shell's words for changing them.

use crate::model::host::Host;
use crate::model::text;

/// The variables that the models read, and so the only ones that a snapshot keeps. Each has a
/// value that means the same as none.
pub const VARIABLES: &[(&str, &str)] = &[
    ("NCCL_IB_DISABLE", "0"),
    ("NCCL_IB_HCA", ""),
    ("NCCL_IB_GID_INDEX", "-1"),
    ("NCCL_IB_ADDR_FAMILY", "AF_INET"),
    ("NCCL_IB_ADDR_RANGE", ""),
    ("NCCL_IB_ROCE_VERSION_NUM", "2"),
    ("NCCL_IB_ROUTABLE_FLID_GID_INDEX", "1"),
    ("NCCL_IB_PKEY", "0"),
    ("NCCL_IB_TC", "-1"),
    ("NCCL_IB_SL", "-1"),
    ("NCCL_IB_TIMEOUT", "20"),
    ("NCCL_IB_RETRY_CNT", "7"),
    ("NCCL_CROSS_NIC", "2"),
    ("NCCL_SOCKET_IFNAME", ""),
    ("NCCL_SOCKET_FAMILY", ""),
    ("UCX_NET_DEVICES", "all"),
    ("UCX_IB_GID_INDEX", "auto"),
    ("UCX_IB_ROCE_SUBNETS", "all"),
    ("UCX_IB_PKEY", "auto"),
    ("NVSHMEM_HCA_LIST", ""),
    ("NVSHMEM_HCA_PE_MAPPING", ""),
    ("NVSHMEM_HCA_PREFIX", "mlx5"),
    ("NVSHMEM_IB_GID_INDEX", "-1"),
    ("NVSHMEM_IB_ADDR_FAMILY", "AF_INET"),
    ("NVSHMEM_IB_ROCE_VERSION_NUM", "2"),
    ("MC_TE_FILTERS", ""),
    ("MC_IB_PORT", "1"),
    ("MC_GID_INDEX", ""),
    ("MC_PKEY_INDEX", "0"),
];

pub fn is_known(name: &str) -> bool {
    VARIABLES.iter().any(|(known, _)| *known == name)
}

/// What to export so that a variable has no effect; `None` where it is enough to unset it.
/// Unsetting one that a library's own file sets would only bring the file's value back.
pub fn neutral_value(host: &Host, name: &str) -> Option<&'static str> {
    let (_, neutral) = VARIABLES.iter().find(|(known, _)| *known == name)?;
    host.setting_files.contains_key(name).then_some(neutral)
}

/// The command that gives a variable this value, or with `None` unsets it.
pub fn command(name: &str, value: Option<&str>) -> String {
    match value {
        Some(value) => format!("export {name}={}", text::shell_word(&text::printable(value))),
        None => format!("unset {name}"),
    }
}

/// The commands that take away the effect of those of these variables that are set.
pub fn reset(host: &Host, names: &[&str]) -> Vec<String> {
    let set = names.iter().filter(|name| host.setting(name).is_some());
    set.map(|name| command(name, neutral_value(host, name))).collect()
}

/// Commands as a line of advice, which is indented so that it stays whole for pasting.
pub fn pasteable(commands: impl IntoIterator<Item = String>) -> String {
    format!("  {}", commands.into_iter().collect::<Vec<_>>().join("; "))
}
