//! The few fields of XLA's protocol buffers that the plugin reads or writes.

use std::collections::HashMap;

use prost::Message;

use crate::error::{Error, Result};

/// `CompileOptionsProto`.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct CompileOptions {
    #[prost(message, optional, tag = "3")]
    build: Option<BuildOptions>,
    /// The `compiler_options` of `jax.jit`.
    #[prost(map = "string, message", tag = "7")]
    overrides: HashMap<String, Override>,
}

#[derive(Clone, PartialEq, Message)]
struct BuildOptions {
    #[prost(int64, tag = "4")]
    replicas: i64,
    #[prost(int64, tag = "5")]
    partitions: i64,
}

#[derive(Clone, PartialEq, Message)]
struct Override {
    #[prost(string, tag = "1")]
    text: String,
}

impl CompileOptions {
    /// Fails for a program that is spread over several devices.
    pub(crate) fn read(bytes: &[u8]) -> Result<Self> {
        let malformed = |error| Error::invalid(format!("cannot read the compile options: {error}"));
        let options = Self::decode(bytes).map_err(malformed)?;
        let build = options.build.clone().unwrap_or_default();
        check_one_device(build.replicas.max(1).saturating_mul(build.partitions.max(1)))?;
        Ok(options)
    }

    /// The one option that is meant for Terrace. The others tune XLA.
    pub(crate) fn for_terrace(&self) -> Option<&str> {
        self.overrides.get("terrace").map(|option| option.text.as_str())
    }
}

pub(crate) fn check_one_device(devices: i64) -> Result {
    if devices == 1 {
        return Ok(());
    }
    Err(Error::unimplemented(format!("Terrace has one device, and this program is spread over {devices}")))
}

/// `DeviceAssignmentProto`.
#[derive(Clone, PartialEq, Message)]
struct DeviceAssignment {
    #[prost(int32, tag = "1")]
    replicas: i32,
    #[prost(int32, tag = "2")]
    computations: i32,
    #[prost(message, repeated, tag = "3")]
    devices: Vec<DeviceIds>,
}

#[derive(Clone, PartialEq, Message)]
struct DeviceIds {
    #[prost(int64, repeated, tag = "1")]
    ids: Vec<i64>,
}

/// The assignment of a program to device 0.
pub(crate) fn device_assignment() -> Vec<u8> {
    DeviceAssignment { replicas: 1, computations: 1, devices: vec![DeviceIds { ids: vec![0] }] }.encode_to_vec()
}
