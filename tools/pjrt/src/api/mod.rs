//! PJRT's C interface, at version 0.115: the table of its functions, and a module for each kind of object.
#![allow(unsafe_code)]

mod buffer;
mod convention;
mod event;
mod executable;
mod layout;
mod memory;
mod platform;
mod status;
mod transfer;
mod types;

use std::ffi::c_int;

use self::convention::{Function, Header};
use self::status::Status;
use crate::error::Error;

/// `PJRT_Api`.
#[repr(C)]
pub(crate) struct Table {
    header: Header,
    version_header: Header,
    version: [c_int; 2],
    functions: [Function; 138],
}

/// A further table of functions, in a chain of them.
#[repr(C)]
struct Extension<Next: 'static, const COUNT: usize> {
    size: usize,
    kind: c_int,
    next: Option<&'static Next>,
    functions: [Function; COUNT],
}

/// `PJRT_Layouts_Extension`.
type Layouts = Extension<Shardings, 7>;

/// `PJRT_Shardings_Extension`.
type Shardings = Extension<(), 2>;

/// Lists functions in the order of their table. One that is given no definition answers that it is not implemented.
macro_rules! table {
    ($($name:ident $(=> $function:path)?,)*) => { [$(table!(@one $name $($function)?)),*] };
    (@one $name:ident $function:path) => { $function as Function };
    (@one $name:ident) => {{
        extern "C" fn refuse(_: *mut Header) -> Option<Box<Status>> {
            Some(Status::new(Error::unimplemented(concat!("Terrace has no PJRT_", stringify!($name)))))
        }
        refuse as Function
    }};
}

static LAYOUTS: Layouts = Layouts {
    size: size_of::<Layouts>(),
    kind: 4,
    next: Some(&SHARDINGS),
    functions: table! {
        MemoryLayout_Destroy => platform::do_nothing,
        MemoryLayout_Serialize => layout::serialize,
        Client_GetDefaultLayout => layout::default,
        Buffer_MemoryLayout => layout::of_buffer,
        Topology_GetDefaultLayout => layout::default,
        Executable_GetOutputLayouts => layout::of_outputs,
        Executable_GetParameterLayouts => layout::of_inputs,
    },
};

/// Without it the framework converts each program to HLO to look for shardings, which takes longer than a small compilation.
static SHARDINGS: Shardings = Shardings {
    size: size_of::<Shardings>(),
    kind: 19,
    next: None,
    functions: table! {
        Executable_ParameterShardings => executable::no_shardings,
        Executable_OutputShardings => executable::no_shardings,
    },
};

pub(crate) static TABLE: Table = Table {
    header: Header::of::<Table>().extended(&LAYOUTS),
    version_header: Header::of::<(Header, [c_int; 2])>(),
    version: [0, 115],
    functions: table! {
        Error_Destroy => status::destroy,
        Error_Message => status::message,
        Error_GetCode => status::code,
        Plugin_Initialize => platform::do_nothing,
        Plugin_Attributes => platform::plugin_attributes,
        Event_Destroy => event::destroy,
        Event_IsReady => event::is_ready,
        Event_Error => event::wait,
        Event_Await => event::wait,
        Event_OnReady => event::on_ready,
        Client_Create => platform::create_client,
        Client_Destroy => platform::do_nothing,
        Client_PlatformName => platform::name,
        Client_ProcessIndex => platform::zero,
        Client_PlatformVersion => platform::version,
        Client_Devices => platform::devices,
        Client_AddressableDevices => platform::devices,
        Client_LookupDevice => platform::look_up_device,
        Client_LookupAddressableDevice => platform::look_up_device,
        Client_AddressableMemories => platform::memories,
        Client_Compile => executable::compile,
        Client_DefaultDeviceAssignment => platform::default_assignment,
        Client_BufferFromHostBuffer => transfer::from_host,
        DeviceDescription_Id => platform::zero,
        DeviceDescription_ProcessIndex => platform::zero,
        DeviceDescription_Attributes => platform::description_attributes,
        DeviceDescription_Kind => platform::name,
        DeviceDescription_DebugString => platform::label_device,
        DeviceDescription_ToString => platform::describe_device,
        Device_GetDescription => platform::singleton,
        Device_IsAddressable => platform::yes,
        Device_LocalHardwareId => platform::zero,
        Device_AddressableMemories => platform::memories,
        Device_DefaultMemory => platform::default_memory,
        Device_MemoryStats,
        Memory_Id => memory::id,
        Memory_Kind => memory::kind,
        Memory_DebugString => memory::kind,
        Memory_ToString => memory::kind,
        Memory_AddressableByDevices => platform::devices,
        Executable_Destroy => executable::destroy,
        Executable_Name => executable::name,
        Executable_NumReplicas => platform::one,
        Executable_NumPartitions => platform::one,
        Executable_NumOutputs => executable::output_count,
        Executable_SizeOfGeneratedCodeInBytes,
        Executable_GetCostAnalysis => executable::cost_analysis,
        Executable_OutputMemoryKinds => executable::output_memory_kinds,
        Executable_OptimizedProgram => executable::optimized_program,
        Executable_Serialize => executable::serialize,
        LoadedExecutable_Destroy => executable::destroy,
        LoadedExecutable_GetExecutable => executable::share,
        LoadedExecutable_AddressableDevices => platform::devices,
        LoadedExecutable_Delete => platform::do_nothing,
        LoadedExecutable_IsDeleted => executable::is_deleted,
        LoadedExecutable_Execute => executable::execute,
        Executable_DeserializeAndLoad => executable::deserialize,
        LoadedExecutable_Fingerprint,
        Buffer_Destroy => buffer::destroy,
        Buffer_ElementType => buffer::element_type,
        Buffer_Dimensions => buffer::dimensions,
        Buffer_UnpaddedDimensions => buffer::dimensions,
        Buffer_DynamicDimensionIndices => buffer::dynamic_dimensions,
        Buffer_GetMemoryLayout,
        Buffer_OnDeviceSizeInBytes => buffer::byte_count,
        Buffer_Device => platform::singleton,
        Buffer_Memory => buffer::memory,
        Buffer_Delete => buffer::delete,
        Buffer_IsDeleted => buffer::is_deleted,
        Buffer_CopyToDevice => buffer::copy_to_device,
        Buffer_ToHostBuffer => transfer::to_host,
        Buffer_IsOnCpu => buffer::is_on_cpu,
        Buffer_ReadyEvent => buffer::ready_event,
        Buffer_UnsafePointer => buffer::address,
        Buffer_IncreaseExternalReferenceCount => buffer::add_view,
        Buffer_DecreaseExternalReferenceCount => buffer::remove_view,
        Buffer_OpaqueDeviceMemoryDataPointer => buffer::address,
        CopyToDeviceStream_Destroy,
        CopyToDeviceStream_AddChunk,
        CopyToDeviceStream_TotalBytes,
        CopyToDeviceStream_GranuleSize,
        CopyToDeviceStream_CurrentBytes,
        TopologyDescription_Create,
        TopologyDescription_Destroy => platform::do_nothing,
        TopologyDescription_PlatformName => platform::name,
        TopologyDescription_PlatformVersion => platform::version,
        TopologyDescription_GetDeviceDescriptions => platform::devices,
        TopologyDescription_Serialize => platform::serialize_topology,
        TopologyDescription_Attributes => platform::topology_attributes,
        Compile,
        Executable_OutputElementTypes => executable::output_types,
        Executable_OutputDimensions => executable::output_shapes,
        Buffer_CopyToMemory => buffer::copy_to_memory,
        Client_CreateViewOfDeviceBuffer => transfer::view,
        Executable_Fingerprint,
        Client_TopologyDescription => platform::singleton,
        Executable_GetCompiledMemoryStats => executable::memory_use,
        Memory_Kind_Id => memory::id,
        ExecuteContext_Create => platform::create_context,
        ExecuteContext_Destroy => platform::do_nothing,
        Buffer_CopyRawToHost,
        AsyncHostToDeviceTransferManager_Destroy,
        AsyncHostToDeviceTransferManager_TransferData,
        Client_CreateBuffersForAsyncHostToDevice,
        AsyncHostToDeviceTransferManager_RetrieveBuffer,
        AsyncHostToDeviceTransferManager_Device,
        AsyncHostToDeviceTransferManager_BufferCount,
        AsyncHostToDeviceTransferManager_BufferSize,
        AsyncHostToDeviceTransferManager_SetBufferError,
        AsyncHostToDeviceTransferManager_AddMetadata,
        Client_DmaMap,
        Client_DmaUnmap,
        Client_CreateUninitializedBuffer => transfer::zeros,
        Client_UpdateGlobalProcessInfo => platform::do_nothing,
        TopologyDescription_Deserialize,
        Client_CreateAliasBuffer,
        Client_FulfillAliasBuffer,
        LoadedExecutable_GetDeviceAssignment => executable::assignment,
        Client_CreateErrorBuffer,
        AsyncHostToDeviceTransferManager_TransferLiteral,
        Buffer_CopyRawToHostFuture,
        Device_PoisonExecution,
        Device_CreateAsyncTrackingEvent,
        AsyncTrackingEvent_Destroy,
        Executable_GetCompileOptions => executable::options,
        Buffer_DonateWithControlDependency,
        Event_Create,
        Event_Set,
        Device_GetAttributes => platform::device_attributes,
        Client_Load,
        LoadedExecutable_AddressableDeviceLogicalIds => executable::logical_ids,
        Buffer_Bitcast,
        Error_ForEachPayload => platform::do_nothing,
        TopologyDescription_Fingerprint => platform::topology_fingerprint,
        Executable_ParameterMemoryKinds => executable::input_memory_kinds,
        Device_ClearMemoryStats,
        TopologyDescription_MakeCanonicalShapeForMemorySpace,
        TopologyDescription_GetMemorySpaceKindIds,
    },
};
