//! `ibv top` in a real terminal: tmux, on a socket of the test's own.

use rustix::process::{Pid, Signal, kill_process};

use crate::common::tree::Tree;
use crate::common::*;

struct Terminal(tempfile::TempDir);

impl Terminal {
    /// The shell compares the terminal's settings before and after the command.
    fn running(arguments: &str, columns: u16) -> Self {
        let terminal = Self(tempfile::tempdir().unwrap());
        let script = format!(
            "trap : INT QUIT; was=$(stty -g); {IBV} {arguments}; status=$?
             [ $was = $(stty -g) ] && echo restored $status; exec sleep 100"
        );
        let start = format!("-u -f /dev/null new-session -d -x {columns} -y 12 sh -c");
        terminal.tmux(&start).arg(script).run().ok();
        terminal
    }

    fn tmux(&self, arguments: &str) -> std::process::Command {
        command("tmux", &format!("-S {} {arguments}", self.0.path().join("socket").display()))
    }

    fn ask(&self, arguments: &str) -> String {
        self.tmux(arguments).run().ok().stdout
    }

    fn await_screen(&self, holds: impl Fn(&str) -> bool) {
        wait_until("the screen is as wanted", || holds(&self.ask("capture-pane -p")));
    }

    fn assert_restored(&self) {
        self.await_screen(|screen| screen.contains("restored 0"));
        assert_eq!(self.ask("display -p #{alternate_on}#{cursor_flag}#{wrap_flag}"), "011\n");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux("kill-server").run();
    }
}

fn only_child(pid: &str) -> String {
    let pid = pid.trim();
    std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap()
}

#[test]
#[ignore = "lab"]
fn the_screen_fills_each_width_and_q_gives_the_terminal_back() {
    let terminal = Terminal::running("--demo top --interval 50ms", 80);
    for columns in [80, 200, 70, 80] {
        terminal.ask(&format!("resize-window -x {columns}"));
        terminal.await_screen(|screen| {
            let is_whole =
                |line: &&str| line.chars().count() + 4 >= columns && line.ends_with(" 0");
            screen.contains("ERROR") && screen.lines().filter(is_whole).count() >= 6
        });
    }
    terminal.await_screen(|screen| screen.contains('█'));
    terminal.ask("resize-window -y 6");
    terminal.await_screen(|screen| screen.contains("There is no room for 4 ports"));
    terminal.ask("send-keys q");
    terminal.assert_restored();
}

#[test]
#[ignore = "lab"]
fn every_way_out_restores_the_terminal() {
    for key in ["C-c", r"C-\", "C-z q"] {
        let terminal = Terminal::running("--demo top", 80);
        terminal.await_screen(|screen| screen.contains("q quits"));
        terminal.ask(&format!("send-keys {key}"));
        terminal.assert_restored();
    }
    Terminal::running("--demo top --interval 10ms --count 2", 80).assert_restored();
}

/// A reader that is stopped is to its parent as one that a driver holds.
#[test]
#[ignore = "lab"]
fn a_hung_read_is_shown_and_outlasted() {
    let tree = Tree::new();
    tree.infiniband(0);
    let arguments = format!("--sysfs {} top --interval 300ms", tree.path("").display());
    let terminal = Terminal::running(&arguments, 80);
    terminal.await_screen(|screen| screen.contains("active"));
    let top = only_child(&terminal.ask("display -p #{pane_pid}"));
    let pid = |text: &str| Pid::from_raw(text.trim().parse().unwrap()).unwrap();
    kill_process(pid(&only_child(&top)), Signal::STOP).unwrap();
    terminal.await_screen(|screen| screen.contains("hung"));
    terminal.await_screen(|screen| screen.contains("active"));
    kill_process(pid(&top), Signal::TERM).unwrap();
    terminal.assert_restored();
}
