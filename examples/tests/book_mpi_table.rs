//! Holds the book's table of MPI's calls to the library's source.

use std::path::Path;

const TABLE: &str = include_str!("../../book/src/mpi-table.md");

/// The code of each of the library's files, without its comments.
fn sources(directory: &Path) -> Vec<String> {
    let read = |path: &Path| {
        if path.is_dir() {
            return sources(path);
        }
        let text = std::fs::read_to_string(path).unwrap();
        vec![text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()]
    };
    directory.read_dir().unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

fn library(part: &str) -> Vec<String> {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime/src").join(part))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Whether a file declares a method: plainly, in a macro's list of forms, or beside its name in MPI.
fn declares(file: &str, owner: &str, method: &str) -> bool {
    let after = |keyword| file.split(keyword).skip(1);
    let has = |text: &str, end: &[char], word| {
        words(text.split(end).next().unwrap()).any(|it| it == word)
    };
    after("impl").any(|header| has(header, &['{', ';'], owner))
        && (after("fn ").any(|names| has(names, &['(', '<', ';'], method))
            || file.contains(&format!(" {method} \"MPI_")))
}

#[test]
fn every_method_in_the_table_exists() {
    let files = library("");
    let methods = Vec::from_iter(
        TABLE.split('`').skip(1).step_by(2).filter_map(|code| code.split_once("::")),
    );
    assert!(methods.len() > 150);
    for (owner, method) in methods {
        assert!(files.iter().any(|file| declares(file, owner, method)), "no {owner}::{method}");
    }
    assert!(!files.iter().any(|file| declares(file, "Intercomm", "scan")));
}

#[test]
fn every_call_with_an_alias_is_in_the_table() {
    let files = [library("comm"), library("window")].concat();
    let handles = ["MPI_Comm", "MPI_Group", "MPI_Message", "MPI_Win"];
    let is_call = |word: &&str| {
        word.starts_with("MPI_") && word.contains(char::is_lowercase) && !handles.contains(word)
    };
    let calls = Vec::from_iter(files.iter().flat_map(|file| words(file)).filter(is_call));
    assert!(calls.len() > 150);
    for call in calls {
        assert!(words(TABLE).any(|word| word == call), "{call} is not in the table");
    }
}
