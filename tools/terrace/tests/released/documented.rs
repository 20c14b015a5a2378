//! The flags and the Rust names in the prose of the user docs exist.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The pages that are about working on Terrace, not with it.
const DEVELOPER_PAGES: [&str; 3] = ["architecture.md", "speed.md", "testing.md"];

const FENCE: &str = "```";

#[test]
fn the_commands_take_every_flag_in_the_docs() {
    let help = |program: &str, arguments: &[&str]| {
        String::from_utf8(Command::new(program).args(arguments).arg("--help").output().unwrap().stdout).unwrap()
    };
    let mut text = help(env!("CARGO_BIN_EXE_terrace-opt"), &[]);
    for subcommand in ["run", "bench", "count", "compile", "inspect", "pack", "completions"] {
        text += &help(env!("CARGO_BIN_EXE_terrace"), &[subcommand]);
    }
    let accepted: HashSet<_> = words(&text, "-").collect();

    let is_ours = |code: &str| {
        let is_cargos = code.starts_with("--features");
        code.starts_with("terrace ") || code.starts_with("terrace-opt ") || (code.starts_with("--") && !is_cargos)
    };
    let mut shown = Vec::new();
    for (_, code) in inline_code().into_iter().filter(|(_, code)| is_ours(code)) {
        let mut follows_flag = false;
        for word in code.split(' ') {
            let word = word.split('=').next().unwrap();
            let is_flag = word.strip_prefix("--").is_some_and(is_lowercase_name);
            // A placeholder is in capitals, so a lowercase value is one of the flag's choices.
            if is_flag || (follows_flag && is_lowercase_name(word)) {
                shown.push(word.to_owned());
            }
            follows_flag = is_flag;
        }
    }
    assert!(shown.iter().any(|word| word == "gpu-sim"), "the docs have not been read");
    shown.retain(|word| !accepted.contains(word.as_str()));
    assert!(shown.is_empty(), "no command takes {shown:?}");
}

/// The tests and examples are compiled, so a name that they use cannot be renamed in the crate alone.
#[test]
fn some_test_or_example_uses_every_rust_name_in_the_docs() {
    let folders = ["tools/terrace/tests", "tools/terrace/examples", "examples/recur/src"];
    let mut code = String::new();
    for file in folders.iter().flat_map(|folder| files(&root().join(folder), "rs")) {
        let text = fs::read_to_string(file).unwrap();
        code.extend(text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")));
    }
    // These run as doctests.
    let manual = fs::read_to_string(root().join("docs/rust.md")).unwrap();
    code.extend(manual.split(FENCE).skip(1).step_by(2));
    // Cargo checks the names of features.
    let manifest = fs::read_to_string(root().join("tools/terrace/Cargo.toml")).unwrap();
    code.extend(manifest.lines().filter(|line| line.starts_with("default = ")));
    let used: HashSet<_> = words(&code, "_").collect();

    let mut shown = Vec::new();
    for (page, code) in inline_code() {
        let path = code.split('(').next().unwrap();
        let is_path = path.chars().all(|c| c.is_alphanumeric() || "_:.".contains(c));
        if is_path && (path.contains("::") || page.ends_with("rust.md")) {
            shown.extend(words(&code, "_").filter(|word| word.starts_with(char::is_alphabetic)).map(String::from));
        }
    }
    assert!(shown.iter().any(|name| name == "call_into"), "the docs have not been read");
    shown.retain(|name| !used.contains(name.as_str()));
    assert!(shown.is_empty(), "nothing uses {shown:?}: add a test to usage.rs");
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The files with an extension, at any depth.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            found.push(path);
        }
    }
    found
}

/// What stands between backticks in the prose of the user docs, with its page.
fn inline_code() -> Vec<(PathBuf, String)> {
    let mut pages = files(&root().join("docs"), "md");
    pages.retain(|page| !DEVELOPER_PAGES.iter().any(|name| page.ends_with(name)));
    pages.push(root().join("README.md"));

    let mut found = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let prose = text.split(FENCE).step_by(2);
        let spans = prose.flat_map(|part| part.split('`').skip(1).step_by(2));
        found.extend(spans.map(|code| (page.clone(), code.replace('\n', " "))));
    }
    found
}

/// The runs of letters, digits and `joiners`.
fn words<'a>(text: &'a str, joiners: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(move |c: char| !c.is_alphanumeric() && !joiners.contains(c))
}

fn is_lowercase_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}
