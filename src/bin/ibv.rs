fn main() -> std::process::ExitCode {
    ibv::main()
}
