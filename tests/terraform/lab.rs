//! The programs that `scripts/sandbox` provides.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Output};

/// The lab's folder. Every way to a program leads through here, so that none runs outside the
/// sandbox, where it could use the credentials of a real account.
fn folder() -> PathBuf {
    let interfaces = std::fs::read_to_string("/proc/self/net/dev").unwrap_or_default();
    let routes = std::fs::read_to_string("/proc/self/net/route");
    let is_cut_off = interfaces.contains("lo:") && routes.is_ok_and(|routes| routes.lines().count() <= 1);
    assert!(env::var_os("TFMOD_SANDBOX").is_some() && is_cut_off, "not in the sandbox: run scripts/plan-tests");
    env::var_os("TFMOD_LAB").expect("the sandbox sets TFMOD_LAB").into()
}

/// Terraform, or OpenTofu when `TFMOD_TEST_TOOL` is `tofu`.
pub fn terraform() -> Command {
    Command::new(tool())
}

/// Terragrunt, which runs the same program as [`terraform`] and passes its output on unchanged.
pub fn terragrunt() -> Command {
    let mut command = Command::new(folder().join("bin/terragrunt"));
    command.env("TG_TF_PATH", tool()).env("TG_TF_FORWARD_STDOUT", "true").env("TG_NO_COLOR", "true");
    command
}

fn tool() -> PathBuf {
    folder().join("bin").join(env::var("TFMOD_TEST_TOOL").unwrap_or_else(|_| "terraform".to_owned()))
}

/// The names of the log groups under `prefix` that exist in a region, whatever any state says.
pub fn log_groups(region: &str, prefix: &str) -> Vec<String> {
    let call = format!("describe_log_groups(logGroupNamePrefix='{prefix}')");
    ask_aws("logs", region, &call, "logGroups[].logGroupName")
}

pub fn target_groups(region: &str) -> Vec<String> {
    ask_aws("elbv2", region, "describe_target_groups()", "TargetGroups[].TargetGroupName")
}

/// The domains of a region's certificates.
pub fn certificates(region: &str) -> Vec<String> {
    ask_aws("acm", region, "list_certificates()", "CertificateSummaryList[].DomainName")
}

/// Changes something in the mock without Terraform.
pub fn tell_aws(service: &str, region: &str, call: &str) {
    ask_aws(service, region, call, "`[]`");
}

/// Makes a call with the boto3 that moto brings, and picks sorted strings from the reply with JMESPath.
fn ask_aws(service: &str, region: &str, call: &str, query: &str) -> Vec<String> {
    let program = format!(
        "import boto3, jmespath, json\n\
         reply = boto3.client('{service}', region_name='{region}').{call}\n\
         print(json.dumps(sorted(jmespath.search('{query}', reply))))"
    );
    let output = Command::new(folder().join("moto/bin/python")).args(["-c", &program]).output().unwrap();
    assert!(output.status.success(), "{}", transcript(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// All that a program printed.
pub fn transcript(output: &Output) -> String {
    format!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr))
}
