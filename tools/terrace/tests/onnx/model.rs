//! Writes small ONNX files, field by field.

use prost::encoding::{bytes, float, int64};
use terrace::{Element, Error, Executable, Program, Scalar, Tensor};

pub(crate) const FLOAT: i64 = 1;
pub(crate) const INT64: i64 = 7;
pub(crate) const BOOL: i64 = 9;

/// An encoded message.
#[derive(Clone, Default)]
pub(crate) struct Message(pub(crate) Vec<u8>);

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Message {
    pub(crate) fn int(mut self, tag: u32, value: i64) -> Self {
        int64::encode(tag, &value, &mut self.0);
        self
    }

    pub(crate) fn float(mut self, tag: u32, value: f32) -> Self {
        float::encode(tag, &value, &mut self.0);
        self
    }

    /// Adds a string or a message.
    pub(crate) fn with(mut self, tag: u32, value: impl AsRef<[u8]>) -> Self {
        bytes::encode(tag, &value.as_ref().to_vec(), &mut self.0);
        self
    }

    pub(crate) fn each(self, tag: u32, values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        values.into_iter().fold(self, |message, value| message.with(tag, value))
    }

    pub(crate) fn attribute(self, attribute: Message) -> Self {
        self.with(5, attribute)
    }

    pub(crate) fn initializer(self, tensor: Message) -> Self {
        self.with(5, tensor)
    }

    pub(crate) fn compile(self) -> Result<Executable, Error> {
        terrace::compile(Program::from_bytes("model", self.0)?)
    }

    /// The message with which a model is refused.
    pub(crate) fn refusal(self) -> String {
        let Err(error @ Error::Compile(_)) = self.compile() else { panic!("the model was not refused") };
        error.to_string()
    }
}

pub(crate) fn new() -> Message {
    Message::default()
}

/// A node from `outputs = Type(inputs)`. The type may start with a domain.
pub(crate) fn node(text: &str) -> Message {
    let [outputs, op_type, inputs, _] = text.split(['=', '(', ')']).map(str::trim).collect::<Vec<_>>()[..] else {
        panic!()
    };
    let (domain, op_type) = op_type.rsplit_once('.').unwrap_or(("", op_type));
    new().each(1, inputs.split_terminator(", ")).each(2, outputs.split(", ")).with(4, op_type).with(7, domain)
}

pub(crate) fn float_attribute(name: &str, value: f32) -> Message {
    new().with(1, name).float(2, value).int(20, 1)
}

pub(crate) fn graph_attribute(name: &str, graph: Message) -> Message {
    new().with(1, name).with(6, graph).int(20, 5)
}

/// An input or an output. A size that is not a number is a name.
pub(crate) fn value(name: &str, data_type: i64, sizes: &[&str]) -> Message {
    let sizes = sizes.iter().map(|size| size.parse().map_or_else(|_| new().with(2, size), |size| new().int(1, size)));
    new().with(1, name).with(2, new().with(1, new().int(1, data_type).with(2, new().each(1, sizes))))
}

/// A tensor that has no data yet.
pub(crate) fn tensor(name: &str, data_type: i64, shape: &[i64]) -> Message {
    shape.iter().fold(new(), |tensor, &size| tensor.int(1, size)).int(2, data_type).with(8, name)
}

/// A graph whose outputs have no declared types.
pub(crate) fn graph(inputs: &[Message], nodes: &[Message], outputs: &[&str]) -> Message {
    new().each(1, nodes).each(11, inputs).each(12, outputs.iter().map(|name| new().with(1, name)))
}

pub(crate) fn model(opset: i64, graph: Message) -> Message {
    new().int(1, 10).with(7, graph).with(8, new().int(2, opset))
}

pub(crate) fn array(element: Element, shape: &[i64], numbers: &[f64]) -> Tensor {
    Tensor::from_elements(element, shape, numbers.iter().map(|&number| Scalar::float(element, number))).unwrap()
}

pub(crate) fn floats(shape: &[i64], numbers: &[f64]) -> Tensor {
    array(Element::F32, shape, numbers)
}
