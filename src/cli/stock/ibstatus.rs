//! `ibstatus [DEVICE[:PORT]]...`. The stock one is a shell script that echoes files of sysfs, and
//! prints its errors on stdout.

use super::{Call, Exit, Global, MINUS_ONE};
use crate::host::Machine;
use crate::model::Result;
use crate::model::text::printable;

/// Each line's label, its file, and what stands for a file that cannot be read.
const LINES: [(&str, &str, &str); 7] = [
    ("default gid:\t", "gids/0", "unknown"),
    ("base lid:\t", "lid", "unknown"),
    ("sm lid:\t\t", "sm_lid", "unknown"),
    ("state:\t\t", "state", "unknown"),
    ("phys state:\t", "phys_state", "unknown"),
    ("rate:\t\t", "rate", "unknown"),
    ("link_layer:\t", "link_layer", "IB"),
];

const USAGE: &str = "Usage:  ibstatus  [-h] [devname[:portnum]]
\t-h:\tthis help screen
\tExamples:
\t\tibstatus mthca1\t\t# shows status of all ports of 'mthca1'
\t\tibstatus mthca0:2\t# shows status port number 2 of 'mthca0'
\t\tibstatus\t\t# default: shows status of all 'mthca0' ports
";

pub fn run(call: &mut Call) -> Result<Exit> {
    let given = call.arguments[1..].iter().take_while(|argument| !argument.is_empty());
    let mut wanted: Vec<_> = given.map(|word| word.to_string_lossy().into_owned()).collect();
    if wanted.first().is_some_and(|first| first == "-h") {
        return call.print_and_exit(MINUS_ONE, USAGE);
    }
    let machine = Global::default().machine().ok().filter(Machine::has_device_class);
    if wanted.is_empty() {
        let Some(machine) = &machine else {
            return call.print_and_exit(MINUS_ONE, "Fatal error:  No devices\n");
        };
        wanted = machine.device_names();
        wanted.sort();
        // The script's pattern stays as it is when it matches nothing.
        wanted.extend(wanted.is_empty().then(|| "*".to_owned()));
    }
    for word in &wanted {
        let device = word.split(':').next().unwrap_or_default();
        let ports =
            machine.as_ref().and_then(|machine| Some((machine, machine.port_names(device)?)));
        let Some((machine, mut ports)) = ports else {
            let device = printable(device);
            let folder = format!("/sys/class/infiniband/{device}/ports");
            let error =
                format!("Fatal error:  device '{device}': sys files not found ({folder})\n");
            return call.print_and_exit(MINUS_ONE, &error);
        };
        ports.sort();
        if let Some((_, port)) =
            word.rsplit_once(':').filter(|&(_, port)| port != "+" && port != device)
        {
            ports = port.split_whitespace().map(str::to_owned).collect();
        }
        match machine.port_files(device, &ports, &LINES.map(|(_, file, _)| file)) {
            Ok(contents) => call.print(&describe(device, &ports, &contents))?,
            Err(failure) => return Ok(call.fail(MINUS_ONE, failure)),
        }
    }
    Ok(Exit::FINE)
}

fn describe(device: &str, ports: &[String], contents: &[Vec<Option<String>>]) -> String {
    let mut out = String::new();
    for (port, contents) in ports.iter().zip(contents) {
        put!(out, "Infiniband device '{}' port {} status:", printable(device), printable(port));
        for ((label, _, otherwise), content) in LINES.iter().zip(contents) {
            let words = content.as_deref().unwrap_or(otherwise).split_ascii_whitespace();
            let words: String = words.map(|word| format!(" {}", printable(word))).collect();
            put!(out, "\t{label}{words}");
        }
        out.push('\n');
    }
    out
}
