fn main() -> std::process::ExitCode {
    tfmod::run()
}
