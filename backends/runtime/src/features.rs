//! What this machine's processor can do.

/// The optional instructions that a backend may use and that this machine has, as Rust names them.
pub fn features() -> impl Iterator<Item = &'static str> {
    #[allow(unused_macros, reason = "some architectures have nothing to detect")]
    macro_rules! detect {
        ($is_detected:ident: $($name:tt)*) => { [$(($name, std::arch::$is_detected!($name))),*] };
    }
    let detected = cfg_select! {
        target_arch = "x86_64" => {
            detect!(is_x86_feature_detected: "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "cmpxchg16b" "lzcnt" "bmi1" "bmi2"
                "avx" "avx2" "fma" "f16c" "avx512f" "avx512dq" "avx512vl" "avx512bw" "avx512vbmi" "avx512bitalg")
        }
        target_arch = "aarch64" => { detect!(is_aarch64_feature_detected: "neon" "lse" "paca" "fp16" "dotprod") }
        _ => { [("", false); 0] }
    };
    detected.into_iter().filter_map(|(name, is_present)| is_present.then_some(name))
}
