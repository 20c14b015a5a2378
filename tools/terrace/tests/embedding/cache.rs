//! Compilations that are kept, in memory and on disk.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use terrace::{Cache, Compiler, Scalar, Source, Tensor};

use crate::{compilers, floats, source};

/// A lookup in a table of constants, which starts with some blank lines.
fn lookup(blank_lines: usize, table: &str) -> String {
    "\n".repeat(blank_lines)
        + &format!(
            "func.func @main(%at: index) -> f32 {{
               %table = graph.constant dense<{table}> : tensor<3xf32>
               %found = graph.extract %table[%at] : tensor<3xf32>
               return %found : f32
             }}"
        )
}

fn look_up(compiler: &Compiler, table: &str) -> f64 {
    compiler.compile(&source(&lookup(0, table))).unwrap().run(&[at(1)]).unwrap()[0].get(0).to_f64()
}

fn at(position: i64) -> Tensor {
    Tensor::scalar(Scalar::index(position))
}

fn with(cache: &Cache) -> Compiler {
    Compiler::default().cache(Some(cache.clone()))
}

/// A folder that a cache accepts, whatever the umask.
fn private_folder() -> tempfile::TempDir {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir().unwrap()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn errors_point_into_the_program_at_hand() {
    for compiler in compilers() {
        let cache = Cache::default();
        for (name, blank_lines) in [("first.mlir", 0), ("second.mlir", 5)] {
            let text = Source::new(name, lookup(blank_lines, "[1.0, 2.0, 3.0]"));
            let error = compiler.clone().cache(Some(cache.clone())).compile(&text).unwrap().run(&[at(3)]).unwrap_err();
            assert!(error.to_string().contains(&format!("{name}:{}:", 3 + blank_lines)), "{error}");
        }
        assert_eq!((cache.misses(), cache.hits()), (1, 1));
    }
}

#[test]
fn other_constants_or_options_are_another_program() {
    let cache = Cache::default();
    assert_eq!(look_up(&with(&cache), "[1.0, 0.0, 3.0]").to_bits(), 0.0_f64.to_bits());
    assert_eq!(look_up(&with(&cache), "[1.0, -0.0, 3.0]").to_bits(), (-0.0_f64).to_bits());
    look_up(&with(&cache).strict_fp(true), "[1.0, 0.0, 3.0]");
    assert_eq!((cache.misses(), cache.hits()), (3, 0));
}

#[test]
fn each_executable_has_globals_of_its_own() {
    let text = "
        buffer.global @total = dense<0.0> : tensor<1xf32>
        func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
          %old = buffer.read_global @total : tensor<1xf32>
          %new = graph.add %old, %x : tensor<1xf32>
          buffer.write_global %new, @total : tensor<1xf32>
          return %new : tensor<1xf32>
        }";
    for compiler in compilers() {
        for _ in 0..2 {
            assert_eq!(compiler.compile(&source(text)).unwrap().run(&[floats(&[2.0])]).unwrap(), [floats(&[2.0])]);
        }
    }
}

#[test]
fn memory_is_bounded_and_the_oldest_goes_first() {
    let cache = Cache::default().memory_bytes(4000);
    (0..20).for_each(|n| _ = look_up(&with(&cache), &format!("[0.0, {n}.0, 1.0]")));
    look_up(&with(&cache), "[0.0, 19.0, 1.0]");
    assert_eq!((cache.misses(), cache.hits()), (20, 1));
    look_up(&with(&cache), "[0.0, 0.0, 1.0]");
    assert_eq!(cache.misses(), 21);
}

#[test]
fn a_folder_serves_another_cache_and_survives_damage() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Cache::default().directory(folder.path().join("made/here"));
    let misses = || {
        let cache = open();
        assert_eq!(look_up(&with(&cache), "[1.0, 2.0, 3.0]"), 2.0);
        cache.misses()
    };
    assert_eq!([misses(), misses()], [1, 0]);
    let moved = Source::new("moved.mlir", lookup(2, "[1.0, 2.0, 3.0]"));
    let error = with(&open()).compile(&moved).unwrap().run(&[at(3)]).unwrap_err();
    assert!(error.to_string().contains("moved.mlir:5:"), "{error}");

    let [file] = &files(&folder.path().join("made/here"))[..] else { panic!("there is one program") };
    let mut bytes = fs::read(file).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(file, bytes).unwrap();
    assert_eq!([misses(), misses()], [1, 0]);
}

#[test]
#[allow(unsafe_code)]
fn exported_code_serves_another_cache_unless_it_is_damaged() {
    let cache = Cache::default();
    let executable = with(&cache).compile(&source(&lookup(0, "[1.0, 2.0, 3.0]"))).unwrap();
    let whole = cache.export(&executable).unwrap();
    for (bytes, hits) in [(&whole[..], 1), (&whole[..whole.len() / 2], 0), (&whole[1..], 0), (&[], 0)] {
        let other = Cache::default();
        // SAFETY: the code is this test's own.
        unsafe { other.import(bytes) };
        assert_eq!(look_up(&with(&other), "[1.0, 2.0, 3.0]"), 2.0);
        assert_eq!(other.hits(), hits);
    }
}

#[test]
fn a_folder_stays_in_bounds_under_many_users() {
    let folder = private_folder();
    let kept = folder.path().join("notes.txt");
    fs::write(&kept, vec![0; 100_000]).unwrap();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for n in (0..8).cycle().take(16) {
                    let cache = Cache::default().directory(folder.path()).directory_bytes(20_000);
                    assert_eq!(look_up(&with(&cache), &format!("[0.0, {n}.0, 1.0]")), f64::from(n));
                }
            });
        }
    });
    let ours = files(folder.path()).into_iter().filter(|file| *file != kept);
    let bytes: u64 = ours.map(|file| file.metadata().unwrap().len()).sum();
    assert!((1..=20_000).contains(&bytes) && kept.exists(), "{bytes}");
}

#[test]
fn few_writes_read_the_whole_folder() {
    let folder = private_folder();
    let abandoned = folder.path().join("old.terrace-draft");
    // Whoever reads the folder removes an old draft.
    let is_scanned = |cache: &Cache, number: u32| {
        fs::File::create(&abandoned).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        look_up(&with(cache), &format!("[0.0, {number}.0, 1.0]"));
        !abandoned.exists()
    };
    let cache = Cache::default().directory(folder.path());
    assert!((0..20).filter(|&number| is_scanned(&cache, number)).count() <= 3);
    assert!(is_scanned(&cache.directory_bytes(20_000), 20));
}

#[test]
#[cfg(unix)]
fn code_that_others_could_have_written_is_not_loaded() {
    use std::os::unix::fs::{PermissionsExt, chown};

    const NOBODY: u32 = 65534;
    let changes: [fn(&Path) -> std::io::Result<()>; 3] = [
        |path| fs::set_permissions(path, PermissionsExt::from_mode(0o775)),
        |path| fs::set_permissions(path, PermissionsExt::from_mode(0o757)),
        |path| chown(path, Some(NOBODY), None),
    ];
    for (change, is_of_folder) in changes.into_iter().flat_map(|change| [(change, true), (change, false)]) {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("cache");
        let hits = || {
            let cache = Cache::default().directory(&folder);
            assert_eq!(look_up(&with(&cache), "[1.0, 2.0, 3.0]"), 2.0);
            cache.hits()
        };
        assert_eq!([hits(), hits()], [0, 1]);
        match change(if is_of_folder { folder.clone() } else { files(&folder).remove(0) }.as_path()) {
            Err(error) => eprintln!("skipped, since only root can give a file away: {error}"),
            // A file is replaced, and a folder is left alone.
            Ok(()) => assert_eq!([hits(), hits()], [0, u64::from(!is_of_folder)]),
        }
    }
}
