// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0
// A kernel module with one interface, dcb0, that keeps the DCB and pause settings that it is given.
// The kernel itself keeps the table of applications, as it does for mlx5. Three of mlx5's statistics
// show the module's parameters of the same names.
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <net/dcbnl.h>

static struct net_device *interface;
static struct ieee_pfc pfc = {.pfc_cap = 8};

static int get_pfc(struct net_device *dev, struct ieee_pfc *out)
{
	*out = pfc;
	return 0;
}

static int set_pfc(struct net_device *dev, struct ieee_pfc *in)
{
	pfc = *in;
	return 0;
}

static void get_pause(struct net_device *dev, struct ethtool_pauseparam *out)
{
	out->rx_pause = 1;
}

static unsigned long rx_crc_errors_phy, rx_corrected_bits_phy, rx_pause_ctrl_phy;
module_param(rx_crc_errors_phy, ulong, 0644);
module_param(rx_corrected_bits_phy, ulong, 0644);
module_param(rx_pause_ctrl_phy, ulong, 0644);

static int count_statistics(struct net_device *dev, int set)
{
	return set == ETH_SS_STATS ? 3 : -EOPNOTSUPP;
}

static void name_statistics(struct net_device *dev, u32 set, u8 *names)
{
	ethtool_puts(&names, "rx_crc_errors_phy");
	ethtool_puts(&names, "rx_corrected_bits_phy");
	ethtool_puts(&names, "rx_pause_ctrl_phy");
}

static void get_statistics(struct net_device *dev, struct ethtool_stats *request, u64 *values)
{
	values[0] = rx_crc_errors_phy;
	values[1] = rx_corrected_bits_phy;
	values[2] = rx_pause_ctrl_phy;
}

static netdev_tx_t drop(struct sk_buff *packet, struct net_device *dev)
{
	dev_kfree_skb(packet);
	return NETDEV_TX_OK;
}

static const struct dcbnl_rtnl_ops dcb_ops = {.ieee_getpfc = get_pfc, .ieee_setpfc = set_pfc};
static const struct ethtool_ops ethtool_ops = {
	.get_pauseparam = get_pause,
	.get_sset_count = count_statistics,
	.get_strings = name_statistics,
	.get_ethtool_stats = get_statistics,
};
static const struct net_device_ops netdev_ops = {.ndo_start_xmit = drop, .ndo_set_mac_address = eth_mac_addr};

static int __init start(void)
{
	interface = alloc_netdev(0, "dcb0", NET_NAME_PREDICTABLE, ether_setup);
	if (!interface)
		return -ENOMEM;
	interface->dcbnl_ops = &dcb_ops;
	interface->ethtool_ops = &ethtool_ops;
	interface->netdev_ops = &netdev_ops;
	eth_hw_addr_random(interface);
	return register_netdev(interface);
}

static void __exit stop(void)
{
	unregister_netdev(interface);
	free_netdev(interface);
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("An interface with DCB, for tests");
MODULE_LICENSE("GPL");
