fn main() -> std::process::ExitCode {
    herdlane::cli::main()
}
