//! The files from which NCCL and UCX take settings that the environment does not give.

/// `nccl.conf`: a line is a name, an equals sign and a value, with no trimming.
pub fn nccl_settings(content: &str) -> Vec<(&str, &str)> {
    let settings = content.lines().filter_map(|line| line.split_once('='));
    settings.filter(|(name, _)| name.starts_with("NCCL_")).collect()
}

/// `ucx.conf`, an INI file. A section that holds only on some CPU or product is passed over.
pub fn ucx_settings(content: &str) -> Vec<(&str, &str)> {
    const CONDITIONS: [&str; 3] = ["CPU vendor", "CPU model", "Product name"];
    let mut settings = Vec::new();
    let mut is_conditional = false;
    for line in content.lines() {
        let line = line.split(" ;").next().unwrap_or_default().trim();
        if line.starts_with('[') {
            is_conditional = false;
        } else if let Some((name, value)) = line.split_once(['=', ':']) {
            is_conditional |= CONDITIONS.contains(&name.trim());
            if !is_conditional && name.starts_with("UCX_") {
                settings.push((name.trim(), value.trim()));
            }
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::ucx_settings;

    #[test]
    fn ucx_conf_has_comments_and_conditional_sections() {
        let content = "# UCX_IB_PKEY=0x1\nUCX_NET_DEVICES = mlx5_0:1 ; the rail\n[Grace]\n\
                       CPU model=Grace\nUCX_IB_PKEY=0x2\n[site]\r\nUCX_IB_GID_INDEX: 3\r\n";
        assert_eq!(
            ucx_settings(content),
            [("UCX_NET_DEVICES", "mlx5_0:1"), ("UCX_IB_GID_INDEX", "3")]
        );
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn only_ucx_settings_come_out(content in r"((UCX_)?[a=:;#\[\] é]{0,6}\n){0,5}") {
            prop_assert!(ucx_settings(&content).iter().all(|(name, _)| name.starts_with("UCX_")));
        }
    }
}
