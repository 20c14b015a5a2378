//! Runs the examples in `README.md` and `docs/*.md`.
//!
//! An `mlir` block whose first line is `// name.mlir` is a file. In a `console` block, each line that starts with
//! `$` and calls `terrace` or `terrace-opt` is followed by exactly what it prints, errors included. A block such as
//! `console mpi` needs that feature.
//!
//! A page's commands run in
//! order, in a temporary folder that holds the page's files and a copy of `examples/`.
//!
//! `UPDATE_DOCS=1 cargo test -p terrace --test docs` writes the outputs anew.

#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const FENCE: &str = "```";

#[test]
fn examples_print_what_the_pages_say() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut pages = entries(&root.join("docs"));
    pages.push(root.join("README.md"));
    pages.retain(|page| page.is_file() && page.extension().is_some_and(|extension| extension == "md"));

    let (mut commands, mut complaints) = (0, String::new());
    for page in pages {
        let (text, folder) = (fs::read_to_string(&page).unwrap(), tempfile::tempdir().unwrap());
        copy_folder(&root.join("examples"), &folder.path().join("examples"));
        files(&text).for_each(|(name, contents)| fs::write(folder.path().join(name), contents).unwrap());

        let mut current = String::new();
        let mut copied = 0;
        for Example { command, output } in examples(&text) {
            let (found, start) = (run(command, folder.path()), output.as_ptr().addr() - text.as_ptr().addr());
            if found != output {
                let (page, line) = (page.strip_prefix(&root).unwrap().display(), text[..start].lines().count());
                complaints += &format!("{page}:{line}: `{command}` prints\n{found}\nand the page says\n{output}\n");
            }
            current.extend([&text[copied..start], &found]);
            (copied, commands) = (start + output.len(), commands + 1);
        }
        current += &text[copied..];
        if current != text && env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&page, current).unwrap();
            complaints.clear();
        }
    }
    assert!(commands > 0, "no example was found");
    assert!(complaints.is_empty(), "{complaints}");
}

#[test]
fn the_first_command_of_the_readme_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let readme = fs::read_to_string(root.join("README.md")).unwrap();
    let first = blocks(&readme, "sh".to_owned()).next().unwrap();
    let command = first.strip_prefix("cargo run --release --bin ").unwrap().replacen(" -- ", " ", 1);
    assert_eq!(run(&command, &root), "arr_0: tensor<4xf64> = [2.0, 5.0, 3.5, 4.75]\n");
}

struct Example<'a> {
    command: &'a str,
    /// The part of the page that shows what it prints.
    output: &'a str,
}

/// The contents of a page's fenced blocks in one language.
fn blocks(page: &str, language: String) -> impl Iterator<Item = &str> {
    page.split(FENCE).filter_map(move |block| block.strip_prefix(&language)?.strip_prefix('\n'))
}

/// The names and contents of a page's files.
fn files(page: &str) -> impl Iterator<Item = (&str, &str)> {
    blocks(page, "mlir".to_owned()).filter_map(|block| {
        let name = block.lines().next()?.strip_prefix("// ")?;
        (name.ends_with(".mlir") && !name.contains([' ', '/'])).then_some((name, block))
    })
}

fn examples(page: &str) -> Vec<Example<'_>> {
    let mut examples = Vec::new();
    let features =
        [(" llvm", cfg!(feature = "llvm")), (" mlir", cfg!(feature = "mlir")), (" mpi", cfg!(feature = "mpi"))];
    let built = features.into_iter().filter_map(|(name, is_built)| is_built.then_some(name));
    for mut block in built.chain([""]).flat_map(|feature| blocks(page, format!("console{feature}"))) {
        while let Some((line, rest)) = block.split_once('\n') {
            let length = rest.split_inclusive('\n').take_while(|line| !line.starts_with("$ ")).map(str::len).sum();
            let output;
            (output, block) = rest.split_at(length);
            let is_ours = |command: &&str| command.split(' ').any(|word| matches!(word, "terrace" | "terrace-opt"));
            examples.extend(line.strip_prefix("$ ").filter(is_ours).map(|command| Example { command, output }));
        }
    }
    examples.sort_by_key(|example| example.command.as_ptr());
    examples
}

/// What a shell prints for a command, on both streams.
fn run(command: &str, folder: &Path) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_terrace")).parent().unwrap().to_owned();
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&inherited))).unwrap();
    let mut shell = Command::new("sh");
    let launcher = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/mpirun-here");
    let script = format!("mpirun() {{ sh \"$LAUNCHER\" \"$@\"; }}; exec 2>&1; {command}");
    shell.args(["-c", &script]).env("LAUNCHER", launcher).current_dir(folder).env("PATH", path).stdin(Stdio::null());
    let outcome = shell.output().unwrap();
    let printed = String::from_utf8(outcome.stdout).unwrap();
    assert!(matches!(outcome.status.code(), Some(0..=3)), "`{command}` ended with {}:\n{printed}", outcome.status);
    printed
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in entries(from) {
        let copy = to.join(entry.file_name().unwrap());
        if entry.is_dir() {
            copy_folder(&entry, &copy);
        } else {
            fs::copy(&entry, &copy).unwrap();
        }
    }
}
