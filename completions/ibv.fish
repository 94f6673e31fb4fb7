# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_ibv_global_optspecs
    string join \n json wide sysfs= from= demo h/help V/version
end

function __fish_ibv_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_ibv_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_ibv_using_subcommand
    set -l cmd (__fish_ibv_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c ibv -n "__fish_ibv_needs_command" -l sysfs -d 'Read a captured sysfs tree and nothing else (or set SYSFS_PATH)' -r -f -a "(__fish_complete_directories)"
complete -c ibv -n "__fish_ibv_needs_command" -l from -d 'Read a saved file; - is stdin' -r -F
complete -c ibv -n "__fish_ibv_needs_command" -l json -d 'Print JSON, failures included'
complete -c ibv -n "__fish_ibv_needs_command" -l wide -d 'Show every column, whatever the terminal\'s width'
complete -c ibv -n "__fish_ibv_needs_command" -l demo -d 'Use a built-in example host'
complete -c ibv -n "__fish_ibv_needs_command" -s h -l help -d 'Print help'
complete -c ibv -n "__fish_ibv_needs_command" -s V -l version -d 'Print version'
complete -c ibv -n "__fish_ibv_needs_command" -f -a "devices" -d 'List the RDMA ports, one row each'
complete -c ibv -n "__fish_ibv_needs_command" -f -a "devinfo" -d 'Show device and port attributes'
complete -c ibv -n "__fish_ibv_needs_command" -f -a "gid" -d 'List each port\'s GIDs'
complete -c ibv -n "__fish_ibv_needs_command" -f -a "pkey" -d 'List each port\'s partition keys'
complete -c ibv -n "__fish_ibv_needs_command" -f -a "snapshot" -d 'Save all that is known of this host, for --from and diff'
complete -c ibv -n "__fish_ibv_needs_command" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c ibv -n "__fish_ibv_needs_command" -f -a "install-links" -d 'Link the stock tools\' names to this program'
complete -c ibv -n "__fish_ibv_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c ibv -n "__fish_ibv_using_subcommand devices" -s d -l device -d 'A device name, DEV/PORT, a network interface, a PCI address or a GUID' -r
complete -c ibv -n "__fish_ibv_using_subcommand devices" -s i -l ib-port -d 'A port number' -r
complete -c ibv -n "__fish_ibv_using_subcommand devices" -l sysfs -d 'Read a captured sysfs tree and nothing else (or set SYSFS_PATH)' -r -f -a "(__fish_complete_directories)"
complete -c ibv -n "__fish_ibv_using_subcommand devices" -l from -d 'Read a saved file; - is stdin' -r -F
complete -c ibv -n "__fish_ibv_using_subcommand devices" -l json -d 'Print JSON, failures included'
complete -c ibv -n "__fish_ibv_using_subcommand devices" -l wide -d 'Show every column, whatever the terminal\'s width'
complete -c ibv -n "__fish_ibv_using_subcommand devices" -l demo -d 'Use a built-in example host'
complete -c ibv -n "__fish_ibv_using_subcommand devices" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -s d -l device -d 'A device name, DEV/PORT, a network interface, a PCI address or a GUID' -r
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -s i -l ib-port -d 'A port number' -r
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -l sysfs -d 'Read a captured sysfs tree and nothing else (or set SYSFS_PATH)' -r -f -a "(__fish_complete_directories)"
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -l from -d 'Read a saved file; - is stdin' -r -F
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -s l -l list -d 'Show only the devices\' names'
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -s v -l verbose -d 'Show every attribute, and why any could not be read'
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -l json -d 'Print JSON, failures included'
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -l wide -d 'Show every column, whatever the terminal\'s width'
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -l demo -d 'Use a built-in example host'
complete -c ibv -n "__fish_ibv_using_subcommand devinfo" -s h -l help -d 'Print help'
complete -c ibv -n "__fish_ibv_using_subcommand gid" -s d -l device -d 'A device name, DEV/PORT, a network interface, a PCI address or a GUID' -r
complete -c ibv -n "__fish_ibv_using_subcommand gid" -s i -l ib-port -d 'A port number' -r
complete -c ibv -n "__fish_ibv_using_subcommand gid" -l sysfs -d 'Read a captured sysfs tree and nothing else (or set SYSFS_PATH)' -r -f -a "(__fish_complete_directories)"
complete -c ibv -n "__fish_ibv_using_subcommand gid" -l from -d 'Read a saved file; - is stdin' -r -F
complete -c ibv -n "__fish_ibv_using_subcommand gid" -s a -l all -d 'Show the empty slots too'
complete -c ibv -n "__fish_ibv_using_subcommand gid" -l json -d 'Print JSON, failures included'
complete -c ibv -n "__fish_ibv_using_subcommand gid" -l wide -d 'Show every column, whatever the terminal\'s width'
complete -c ibv -n "__fish_ibv_using_subcommand gid" -l demo -d 'Use a built-in example host'
complete -c ibv -n "__fish_ibv_using_subcommand gid" -s h -l help -d 'Print help'
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -s d -l device -d 'A device name, DEV/PORT, a network interface, a PCI address or a GUID' -r
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -s i -l ib-port -d 'A port number' -r
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -l sysfs -d 'Read a captured sysfs tree and nothing else (or set SYSFS_PATH)' -r -f -a "(__fish_complete_directories)"
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -l from -d 'Read a saved file; - is stdin' -r -F
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -s a -l all -d 'Show the empty slots too'
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -l json -d 'Print JSON, failures included'
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -l wide -d 'Show every column, whatever the terminal\'s width'
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -l demo -d 'Use a built-in example host'
complete -c ibv -n "__fish_ibv_using_subcommand pkey" -s h -l help -d 'Print help'
complete -c ibv -n "__fish_ibv_using_subcommand snapshot" -s o -l output -d 'Replace this file, whole or not at all [default: stdout]' -r -F
complete -c ibv -n "__fish_ibv_using_subcommand snapshot" -l sysfs -d 'Read a captured sysfs tree and nothing else (or set SYSFS_PATH)' -r -f -a "(__fish_complete_directories)"
complete -c ibv -n "__fish_ibv_using_subcommand snapshot" -l from -d 'Read a saved file; - is stdin' -r -F
complete -c ibv -n "__fish_ibv_using_subcommand snapshot" -l json -d 'Print JSON, failures included'
complete -c ibv -n "__fish_ibv_using_subcommand snapshot" -l wide -d 'Show every column, whatever the terminal\'s width'
complete -c ibv -n "__fish_ibv_using_subcommand snapshot" -l demo -d 'Use a built-in example host'
complete -c ibv -n "__fish_ibv_using_subcommand snapshot" -s h -l help -d 'Print help'
complete -c ibv -n "__fish_ibv_using_subcommand completions" -l sysfs -d 'Read a captured sysfs tree and nothing else (or set SYSFS_PATH)' -r -f -a "(__fish_complete_directories)"
complete -c ibv -n "__fish_ibv_using_subcommand completions" -l from -d 'Read a saved file; - is stdin' -r -F
complete -c ibv -n "__fish_ibv_using_subcommand completions" -l json -d 'Print JSON, failures included'
complete -c ibv -n "__fish_ibv_using_subcommand completions" -l wide -d 'Show every column, whatever the terminal\'s width'
complete -c ibv -n "__fish_ibv_using_subcommand completions" -l demo -d 'Use a built-in example host'
complete -c ibv -n "__fish_ibv_using_subcommand completions" -s h -l help -d 'Print help'
complete -c ibv -n "__fish_ibv_using_subcommand install-links" -l sysfs -d 'Read a captured sysfs tree and nothing else (or set SYSFS_PATH)' -r -f -a "(__fish_complete_directories)"
complete -c ibv -n "__fish_ibv_using_subcommand install-links" -l from -d 'Read a saved file; - is stdin' -r -F
complete -c ibv -n "__fish_ibv_using_subcommand install-links" -l json -d 'Print JSON, failures included'
complete -c ibv -n "__fish_ibv_using_subcommand install-links" -l wide -d 'Show every column, whatever the terminal\'s width'
complete -c ibv -n "__fish_ibv_using_subcommand install-links" -l demo -d 'Use a built-in example host'
complete -c ibv -n "__fish_ibv_using_subcommand install-links" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c ibv -n "__fish_ibv_using_subcommand help; and not __fish_seen_subcommand_from devices devinfo gid pkey snapshot completions install-links help" -f -a "devices" -d 'List the RDMA ports, one row each'
complete -c ibv -n "__fish_ibv_using_subcommand help; and not __fish_seen_subcommand_from devices devinfo gid pkey snapshot completions install-links help" -f -a "devinfo" -d 'Show device and port attributes'
complete -c ibv -n "__fish_ibv_using_subcommand help; and not __fish_seen_subcommand_from devices devinfo gid pkey snapshot completions install-links help" -f -a "gid" -d 'List each port\'s GIDs'
complete -c ibv -n "__fish_ibv_using_subcommand help; and not __fish_seen_subcommand_from devices devinfo gid pkey snapshot completions install-links help" -f -a "pkey" -d 'List each port\'s partition keys'
complete -c ibv -n "__fish_ibv_using_subcommand help; and not __fish_seen_subcommand_from devices devinfo gid pkey snapshot completions install-links help" -f -a "snapshot" -d 'Save all that is known of this host, for --from and diff'
complete -c ibv -n "__fish_ibv_using_subcommand help; and not __fish_seen_subcommand_from devices devinfo gid pkey snapshot completions install-links help" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c ibv -n "__fish_ibv_using_subcommand help; and not __fish_seen_subcommand_from devices devinfo gid pkey snapshot completions install-links help" -f -a "install-links" -d 'Link the stock tools\' names to this program'
complete -c ibv -n "__fish_ibv_using_subcommand help; and not __fish_seen_subcommand_from devices devinfo gid pkey snapshot completions install-links help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
