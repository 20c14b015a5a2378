//! The routine for Fourier transforms along one dimension of row-major arrays.
//!
//! rustfft and realfft do the arithmetic, on interleaved complex numbers. So a thread gathers a group of lines into a
//! buffer of its own, transforms them there, and scatters them. The groups follow from the shape alone, so the results
//! do not depend on the threads.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::thread::LocalKey;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};
use terrace_fork::ShortLock;

use crate::workspace::Context;

/// A thread is worth waking for this many elements. An estimate: some microseconds' worth.
const ELEMENTS_PER_THREAD: usize = 1 << 12;
/// A group of adjacent lines has about this many elements. An estimate: they and their scratch space fit in L1.
const GROUP_ELEMENTS: usize = 1 << 9;
/// How many interleaved lines make a group. An estimate: most of each cache line is then used at once, and the lines of
/// the buffer still fit the ways of the cache.
const GROUP_COLUMNS: usize = 8;
/// How many plans of each type are kept. The one that was used longest ago makes room.
const MAX_PLANS: usize = 64;
/// A thread keeps its buffers between calls, unless they have more elements than this.
const MAX_KEPT_ELEMENTS: usize = 1 << 22;

pub(crate) fn lookup(name: &str) -> Option<*const u8> {
    match name {
        "fft_f32" => Some(fft::<f32> as *const u8),
        "fft_f64" => Some(fft::<f64> as *const u8),
        "rfft_f32" => Some(rfft::<f32> as *const u8),
        "rfft_f64" => Some(rfft::<f64> as *const u8),
        "irfft_f32" => Some(irfft::<f32, 3> as *const u8),
        "irfft_f64" => Some(irfft::<f64, 3> as *const u8),
        "dynamic_irfft_f32" => Some(irfft::<f32, 4> as *const u8),
        "dynamic_irfft_f64" => Some(irfft::<f64, 4> as *const u8),
        _ => None,
    }
}

/// The words that follow the addresses of each routine's arrays.
#[derive(Clone, Copy)]
#[repr(C)]
struct Parameters {
    /// The address of the scratch space, which is empty: only a plan knows how much it needs.
    _scratch: usize,
    /// The product of the sizes before the dimension, the length of the signal, and the product of those after it.
    outer: usize,
    n: usize,
    inner: usize,
    is_inverse: usize,
    is_half: usize,
    is_scaled: usize,
}

/// From two parts to two parts.
///
/// # Safety
///
/// `context` is live, and not otherwise in use. The words are the addresses of the operands and the results of a
/// `graph.fft`, and then its [`Parameters`]. No result overlaps another array.
unsafe extern "C" fn fft<T: Float>(context: *const Context, words: *const usize) {
    // SAFETY: the caller's promises, and each group has lines of its own.
    unsafe {
        let ([real, imag, to_real, to_imag], shape) = arguments::<T, 4>(words);
        let (n, scale) = (shape.n, shape.scale::<T>());
        let Some(Plan::Complex(plan)) = Plan::of(shape, Kind::Complex(shape.is_inverse != 0)) else { return };
        shape.for_groups(context, |lines, buffers: &mut Buffers<T>| {
            let data = room(&mut buffers.complex, lines.len() * n);
            shape.visit(&lines, data, n, |number, at| *number = Complex::new(real.read(at), imag.read(at)));
            plan.process_with_scratch(data, room(&mut buffers.scratch, plan.get_inplace_scratch_len()));
            shape.visit(&lines, data, n, |number, at| {
                to_real.write(at, number.re * scale);
                to_imag.write(at, number.im * scale);
            });
        });
    }
}

/// From a real signal to all or half of its spectrum.
///
/// # Safety
///
/// As for [`fft`].
unsafe extern "C" fn rfft<T: Float>(context: *const Context, words: *const usize) {
    // SAFETY: the caller's promises, and each group has lines of its own.
    unsafe {
        let ([signal, to_real, to_imag], shape) = arguments::<T, 3>(words);
        let (n, half, scale) = (shape.n, shape.n / 2 + 1, shape.scale::<T>());
        let made = if shape.is_half != 0 { half } else { n };
        let Some(Plan::FromReal(plan)) = Plan::of(shape, Kind::FromReal) else {
            // Half the spectrum of an empty signal has one element.
            for at in 0..shape.lines() * made {
                to_real.write(at, T::zero());
                to_imag.write(at, T::zero());
            }
            return;
        };
        // The inverse transform of a real signal is the conjugate of the forward one.
        let imag_scale = if shape.is_inverse != 0 { -scale } else { scale };
        shape.for_groups(context, |lines, buffers: &mut Buffers<T>| {
            let signals = room(&mut buffers.real, lines.len() * n);
            let spectra = room(&mut buffers.complex, lines.len() * made);
            let scratch = room(&mut buffers.scratch, plan.get_scratch_len());
            shape.visit(&lines, signals, n, |number, at| *number = signal.read(at));
            for (signal, spectrum) in signals.chunks_exact_mut(n).zip(spectra.chunks_exact_mut(made)) {
                let (low, high) = spectrum.split_at_mut(half);
                plan.process_with_scratch(signal, low, scratch).expect("the buffers fit the plan");
                high.iter_mut().rev().zip(&low[1..]).for_each(|(mirrored, number)| *mirrored = number.conj());
            }
            shape.visit(&lines, spectra, made, |number, at| {
                to_real.write(at, number.re * scale);
                to_imag.write(at, number.im * imag_scale + T::zero());
            });
        });
    }
}

/// From half a spectrum to its real signal. There are `N` arrays, since a dynamic length is an operand too.
///
/// # Safety
///
/// As for [`fft`].
unsafe extern "C" fn irfft<T: Float, const N: usize>(context: *const Context, words: *const usize) {
    // SAFETY: the caller's promises, and each group has lines of its own.
    unsafe {
        let (arrays, shape) = arguments::<T, N>(words);
        let (real, imag, to_signal) = (arrays[0], arrays[1], arrays[N - 1]);
        let (n, half, scale) = (shape.n, shape.n / 2 + 1, shape.scale::<T>());
        let Some(Plan::ToReal(plan)) = Plan::of(shape, Kind::ToReal) else { return };
        shape.for_groups(context, |lines, buffers: &mut Buffers<T>| {
            let signals = room(&mut buffers.real, lines.len() * n);
            let spectra = room(&mut buffers.complex, lines.len() * half);
            let scratch = room(&mut buffers.scratch, plan.get_scratch_len());
            shape.visit(&lines, spectra, half, |number, at| *number = Complex::new(real.read(at), imag.read(at)));
            for (spectrum, signal) in spectra.chunks_exact_mut(half).zip(signals.chunks_exact_mut(n)) {
                spectrum[0].im = T::zero();
                if n % 2 == 0 {
                    spectrum[n / 2].im = T::zero();
                }
                plan.process_with_scratch(spectrum, signal, scratch).expect("the buffers fit, and the ends are real");
            }
            shape.visit(&lines, signals, n, |number, at| to_signal.write(at, *number * scale));
        });
    }
}

/// # Safety
///
/// The words are the addresses of `N` arrays, and then the parameters.
unsafe fn arguments<T, const N: usize>(words: *const usize) -> ([Array<T>; N], Parameters) {
    // SAFETY: the caller's promise.
    unsafe { (words.cast::<[*mut T; N]>().read().map(Array), words.add(N).cast::<Parameters>().read()) }
}

/// An operand or a result. The lines of different threads may interleave, so it is no slice.
#[derive(Clone, Copy)]
struct Array<T>(*mut T);

// SAFETY: each access is unsafe, and its caller vouches that no other thread writes that element.
unsafe impl<T: Sync> Sync for Array<T> {}

impl<T> Array<T> {
    /// # Safety
    ///
    /// The element exists, and no other thread writes it.
    unsafe fn read(self, at: usize) -> T {
        // SAFETY: the caller's promises.
        unsafe { self.0.add(at).read() }
    }

    /// # Safety
    ///
    /// The element exists, and no other thread uses it.
    unsafe fn write(self, at: usize, number: T) {
        // SAFETY: the caller's promises.
        unsafe { self.0.add(at).write(number) }
    }
}

impl Parameters {
    /// The product may overflow only beside a size of zero.
    fn lines(self) -> usize {
        self.outer.wrapping_mul(self.inner)
    }

    fn scale<T: Float>(self) -> T {
        T::from_f64(if self.is_scaled != 0 { 1.0 / self.n as f64 } else { 1.0 }).expect("it is a float")
    }

    /// Shares out the lines in groups.
    ///
    /// # Safety
    ///
    /// `context` is live, and not otherwise in use.
    unsafe fn for_groups<T: Float>(self, context: *const Context, work: impl Fn(Range<usize>, &mut Buffers<T>) + Sync) {
        let (lines, size) =
            (self.lines(), if self.inner == 1 { GROUP_ELEMENTS.div_ceil(self.n) } else { GROUP_COLUMNS });
        // SAFETY: the caller's promise.
        let team = unsafe { (*context).members.all() };
        team.distribute(lines * self.n / ELEMENTS_PER_THREAD, lines.div_ceil(size), &|_, groups| {
            T::buffers().with_borrow_mut(|buffers| {
                groups.for_each(|group| work(group * size..lines.min((group + 1) * size), buffers));
                if buffers.complex.len() > MAX_KEPT_ELEMENTS {
                    *buffers = Buffers::EMPTY;
                }
            });
        });
    }

    /// Calls `visit` on each element of a buffer that holds some lines one after the other, with the position of that
    /// element in an array whose lines have this `length`.
    #[inline]
    fn visit<U>(self, lines: &Range<usize>, buffer: &mut [U], length: usize, visit: impl Fn(&mut U, usize)) {
        if self.inner == 1 {
            let first = lines.start * length;
            return buffer.iter_mut().enumerate().for_each(|(k, element)| visit(element, first + k));
        }
        let start = |line: usize| line / self.inner * length * self.inner + line % self.inner;
        let starts: [usize; GROUP_COLUMNS] = std::array::from_fn(|column| start(lines.start + column));
        for k in 0..length {
            for (column, start) in starts[..lines.len()].iter().enumerate() {
                visit(&mut buffer[column * length + k], start + k * self.inner);
            }
        }
    }
}

/// What a thread transforms in.
struct Buffers<T> {
    real: Vec<T>,
    complex: Vec<Complex<T>>,
    scratch: Vec<Complex<T>>,
}

impl<T> Buffers<T> {
    const EMPTY: Self = Self { real: Vec::new(), complex: Vec::new(), scratch: Vec::new() };
}

fn room<U: Clone + Default>(buffer: &mut Vec<U>, length: usize) -> &mut [U] {
    if buffer.len() < length {
        buffer.resize(length, U::default());
    }
    &mut buffer[..length]
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Whether it is the inverse.
    Complex(bool),
    FromReal,
    ToReal,
}

#[derive(Clone)]
enum Plan<T> {
    Complex(Arc<dyn Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

/// The plans by their kinds and lengths, with the one that was used last at the end.
type Plans<T> = ShortLock<Vec<((Kind, usize), Plan<T>)>>;

impl<T: Float> Plan<T> {
    /// The plan of this kind, unless there is nothing to transform.
    fn of(shape: Parameters, kind: Kind) -> Option<Self> {
        if shape.n == 0 || shape.lines() == 0 {
            return None;
        }
        let key = (kind, shape.n);
        let mut plans = T::plans().lock();
        if let Some(position) = plans.iter().rposition(|entry| entry.0 == key) {
            plans[position..].rotate_left(1);
            return plans.last().map(|entry| entry.1.clone());
        }
        // Planning takes long, and other threads may want their plans meanwhile.
        drop(plans);
        let plan = match kind {
            Kind::Complex(is_inverse) => {
                let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
                Self::Complex(FftPlanner::new().plan_fft(shape.n, direction))
            }
            Kind::FromReal => Self::FromReal(RealFftPlanner::new().plan_fft_forward(shape.n)),
            Kind::ToReal => Self::ToReal(RealFftPlanner::new().plan_fft_inverse(shape.n)),
        };
        let mut plans = T::plans().lock();
        if plans.len() == MAX_PLANS {
            plans.remove(0);
        }
        plans.push((key, plan.clone()));
        Some(plan)
    }
}

/// A type of number, with the state that is kept for it.
trait Float: FftNum + Default {
    fn plans() -> &'static Plans<Self>;
    fn buffers() -> &'static LocalKey<RefCell<Buffers<Self>>>;
}

macro_rules! floats {
    ($($ty:ty),*) => {$(
        impl Float for $ty {
            fn plans() -> &'static Plans<Self> {
                static PLANS: Plans<$ty> = ShortLock::new(Vec::new());
                &PLANS
            }

            fn buffers() -> &'static LocalKey<RefCell<Buffers<Self>>> {
                thread_local!(static BUFFERS: RefCell<Buffers<$ty>> = const { RefCell::new(Buffers::EMPTY) });
                &BUFFERS
            }
        }
    )*};
}

floats!(f32, f64);
