//! Past a limit, a clear refusal. `ulimit` turns a runaway into a failure instead of a long wait.

use crate::repo::{Ran, Repo};

fn limited(file: &str, arguments: &str) -> Ran {
    let repo = Repo::bare();
    repo.write("main.tf", file);
    let ran = repo.sh(&format!("ulimit -t 60; ulimit -v 4000000; tfmod {arguments} --jobs 2"));
    assert_eq!(repo.read("main.tf"), file);
    ran
}

fn local(value: &str) -> String {
    format!("locals {{\n  a = f({value})\n}}\n")
}

#[test]
fn size() {
    limited(&local(&" ".repeat(17 << 20)), "rewrite 'f($x)' 'g($x)'").exits(2).says("16 MiB");
}

#[test]
fn nesting() {
    for (open, close) in
        [("[", "]"), ("(", ")"), ("\"${", "}\""), ("{a=", "}"), ("!", ""), ("a?b:", ""), ("", ".b"), ("", "+1")]
    {
        let value = format!("{}x{}", open.repeat(100_000), close.repeat(100_000));
        let limit = if close == "+1" { "chained binary operators" } else { "nested" };
        limited(&local(&value), "rewrite 'f($x)' 'g($x)'").exits(2).says("main.tf:2").says(limit);
    }
}

#[test]
fn passes() {
    limited(&local("1"), "rewrite 'f($x)' 'f($x + 1)'").exits(2).says("never settles");
}

#[test]
fn growth() {
    limited(&local("1"), "rewrite 'f($x)' 'f([$x, $x, $x, $x, $x, $x, $x, $x])'").exits(2).says("times as long");
}

#[test]
fn routes_through_a_diamond_of_calls() {
    let repo = Repo::bare();
    for level in 0..30 {
        let call = |name| format!("module \"{name}\" {{ source = \"../m{}\" }}\n", level + 1);
        repo.write(&format!("m{level}/main.tf"), call("a") + &call("b"));
    }
    repo.write("m30/main.tf", "provider \"p\" { a = 1 }\n");
    repo.sh("ulimit -t 60; tfmod apply -c terraform/hoist-providers").exits(2).says("more than 200000 ways");
}
