//! The client, its topology, its device and that device's description. There is one of each, so they hold nothing.

use std::ffi::c_int;

use terrace::Cache;
use terrace_fork::Lazy;
use terrace_stablehlo::{OLDEST_VERSION, READ_VERSION};

use super::convention::{Header, Out, OwnedBytes, Slice, Unused, functions, text};
use super::memory::{MEMORIES, Memory};
use crate::error::Error;
use crate::options::check_one_device;

const NAME: &str = "terrace";

/// It is not empty, so that it has an address of its own.
pub(super) struct Singleton(#[expect(dead_code)] u8);

pub(super) static SINGLETON: Singleton = Singleton(0);
static DEVICES: [&Singleton; 1] = [&SINGLETON];

/// `PJRT_NamedValue`, for a list of integers.
#[repr(C)]
pub(super) struct NamedList {
    header: Header,
    name: Slice<u8>,
    kind: c_int,
    values: Slice<i64>,
}

impl NamedList {
    const fn new(name: &'static str, values: &'static [i64]) -> Self {
        const LIST_OF_INTEGERS: c_int = 2;
        Self { header: Header::of::<Self>(), name: text(name), kind: LIST_OF_INTEGERS, values: Slice::of(values) }
    }
}

/// JAX lowers its programs to the current version.
static ATTRIBUTES: [NamedList; 2] = [
    NamedList::new("stablehlo_current_version", &READ_VERSION),
    NamedList::new("stablehlo_minimum_version", &OLDEST_VERSION),
];

/// JAX's persistent cache has this in its keys, and stored code serves only the build that made it.
static VERSION: Lazy<String> = Lazy::new(|| format!("{} {}", env!("CARGO_PKG_VERSION"), Cache::fingerprint()));

extern "C" fn free_nothing(_: Unused) {}

functions! {
    fn do_nothing() {}

    fn plugin_attributes(attributes: Out<Slice<NamedList>>) {
        attributes.set(Slice::of(&ATTRIBUTES))
    }

    fn create_client(_options: Slice<Unused>, _key_value_store: [Unused; 4], client: Out<&'static Singleton>) {
        client.set(&SINGLETON)
    }

    fn create_context(context: Out<&'static Singleton>) {
        context.set(&SINGLETON)
    }

    fn name(_asked: Unused, name: Out<Slice<u8>>) {
        name.set(text(NAME))
    }

    fn version(_asked: Unused, version: Out<Slice<u8>>) {
        version.set(text(&VERSION))
    }

    /// The number of the process or the device.
    fn zero(_asked: Unused, number: Out<c_int>) {
        number.set(0)
    }

    /// The number of a program's replicas or partitions.
    fn one(_asked: Unused, count: Out<usize>) {
        count.set(1)
    }

    fn yes(_asked: Unused, answer: Out<bool>) {
        answer.set(true)
    }

    /// The topology, the device or its description.
    fn singleton(_asked: Unused, singleton: Out<&'static Singleton>) {
        singleton.set(&SINGLETON)
    }

    /// The devices or their descriptions.
    fn devices(_asked: Unused, devices: Out<Slice<&'static Singleton>>) {
        devices.set(Slice::of(&DEVICES))
    }

    fn look_up_device(_client: Unused, id: c_int, device: Out<&'static Singleton>) {
        if *id != 0 {
            return Err(Error::invalid(format!("Terrace has one device, so there is no device {id}")));
        }
        device.set(&SINGLETON)
    }

    fn default_assignment(_client: Unused, replicas: c_int, partitions: c_int, count: usize, ids: *mut c_int) {
        check_one_device(i64::from(*replicas) * i64::from(*partitions))?;
        // SAFETY: the framework has made room for so many.
        unsafe { ids.write_bytes(0, *count) }
    }

    fn describe_device(_description: Unused, description: Out<Slice<u8>>) {
        description.set(text("TerraceDevice(id=0)"))
    }

    fn label_device(_description: Unused, label: Out<Slice<u8>>) {
        label.set(text("terrace:0"))
    }

    /// A description has the count before the list.
    fn description_attributes(_description: Unused, count: Out<usize>, attributes: Out<*const NamedList>) {
        count.set(0);
        attributes.set(std::ptr::null())
    }

    fn device_attributes(
        _device: Unused,
        attributes: Out<Slice<NamedList>>,
        owner: Out<Unused>,
        free: Out<extern "C" fn(Unused)>,
    ) {
        attributes.set(Slice::of(&[]));
        owner.set(std::ptr::null());
        free.set(free_nothing)
    }

    fn topology_attributes(_topology: Unused, attributes: Out<Slice<NamedList>>) {
        attributes.set(Slice::of(&[]))
    }

    fn serialize_topology(_topology: Unused, bytes: Out<OwnedBytes>) {
        bytes.set(NAME.as_bytes().to_vec().into())
    }

    /// All topologies are alike.
    fn topology_fingerprint(_topology: Unused, fingerprint: Out<u64>) {
        fingerprint.set(0)
    }

    fn memories(_asked: Unused, memories: Out<Slice<&'static Memory>>) {
        memories.set(Slice::of(&MEMORIES))
    }

    fn default_memory(_device: Unused, memory: Out<&'static Memory>) {
        memory.set(MEMORIES[0])
    }
}
