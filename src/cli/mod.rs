//! The command line. Only this layer reads the environment, prints, or picks an exit status.

mod completions;
mod console;
mod devices;
mod devinfo;
mod gid;
mod install_links;
mod options;
mod pkey;
mod snapshot;
mod stock;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::model::Failure;
use console::Console;
use options::Global;

const EXIT_STATUS: &str = "\
Exit status:
  0  fine
  1  ran, and found a failure or a difference
  2  could not run";

/// Tells what RDMA hardware a machine has, whether it works and, if not, why
#[derive(Parser)]
#[command(name = "ibv", bin_name = "ibv", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    Devices(devices::Args),
    Devinfo(devinfo::Args),
    Gid(gid::Args),
    Pkey(pkey::Args),
    Snapshot(snapshot::Args),
    Completions(completions::Args),
    InstallLinks(install_links::Args),
}

/// How a command that ran turned out, as its exit status.
#[derive(Clone, Copy)]
struct Exit(u8);

impl Exit {
    const FINE: Self = Self(0);
    const FOUND_FAILURE: Self = Self(1);
    const COULD_NOT_RUN: Self = Self(2);

    fn passed(ok: bool) -> Self {
        if ok { Self::FINE } else { Self::FOUND_FAILURE }
    }
}

type Outcome = anyhow::Result<Exit>;

/// The definition behind the help, the man pages and the completions.
pub fn command() -> clap::Command {
    fn with_exit_status(command: clap::Command) -> clap::Command {
        let own = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let whole =
            if own.contains("Exit status:") { own } else { format!("{own}\n\n{EXIT_STATUS}") };
        command.after_help(whole).mut_subcommands(with_exit_status)
    }
    let overview = format!(
        "Examples:\n  ibv devices\n  ibv --demo devinfo -d mlx5_2\n\n\
         Stock names (called through a link, ibv acts as that tool; see install-links):\n  {}",
        stock::names()
            .collect::<Vec<_>>()
            .chunks(4)
            .map(|row| row.join(" "))
            .collect::<Vec<_>>()
            .join("\n  ")
    );
    with_exit_status(Cli::command().after_help(overview))
}

/// Runs `ibv`, or the stock tool whose name it was called by.
pub fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    ExitCode::from(stock::run(&arguments).unwrap_or_else(|| run(&arguments)).0)
}

fn run(arguments: &[OsString]) -> Exit {
    let parsed = command().try_get_matches_from(arguments);
    let Cli { command, global } = match parsed.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(error) => return refuse(&error, arguments),
    };
    let console = &mut Console::new(&global);
    let outcome = global.check().map_err(Into::into).and_then(|()| {
        match command.unwrap_or(Command::Devices(devices::Args::default())) {
            Command::Devices(args) => args.run(&global, console),
            Command::Devinfo(args) => args.run(&global, console),
            Command::Gid(args) => args.run(&global, console),
            Command::Pkey(args) => args.run(&global, console),
            Command::Snapshot(args) => args.run(&global, console),
            Command::Completions(args) => args.run(console),
            Command::InstallLinks(args) => args.run(console),
        }
    });
    console.finish(outcome).unwrap_or(Exit::COULD_NOT_RUN)
}

/// Help, or a mistake in the arguments. A script that asked for JSON gets it even then.
fn refuse(error: &clap::Error, arguments: &[OsString]) -> Exit {
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    if error.use_stderr() && has("--json") {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        let global = Global { json: true, demo: has("--demo"), ..Global::default() };
        Console::new(&global).fail(&Failure::new("arguments", message, "see ibv --help"));
    } else {
        let _ = error.print();
    }
    if error.use_stderr() { Exit::COULD_NOT_RUN } else { Exit::FINE }
}
