//! What the tests of the shared functions have in common: a launch with one surface and a sampler.

use cruller_hw::format::SurfaceFormat;
use cruller_hw::state::*;

use super::*;

const BINDING_TABLE: u32 = 0x100;
const SURFACE: u32 = 0x200;
const SAMPLER: u32 = 0x300;
/// The dword of the data object at which the surface starts.
pub const TEXELS: usize = 1024;
pub const IMAGE: Surface = Surface::Bound(0);

/// A surface, a sampler and a border colour that break no rule until a test changes them.
#[derive(Clone)]
pub struct Scene {
    pub gpu: &'static str,
    pub surface: SurfaceState,
    pub sampler: SamplerState,
    pub border: BorderColor,
    pub texels: Vec<u32>,
}

impl Scene {
    /// A 2D surface of 8 by 3 dwords, in rows of 16. Each dword holds its own index.
    pub fn new(gpu: &'static str, format: SurfaceFormat) -> Self {
        let surface = SurfaceState {
            surface_type: SurfaceType::D2,
            format,
            base_address: DATA + 4 * TEXELS as u64,
            width: 8,
            height: 3,
            pitch: 64,
            horizontal_alignment: Some(Alignment::Four),
            vertical_alignment: Some(Alignment::Four),
            select_red: ChannelSelect::Red,
            select_green: ChannelSelect::Green,
            select_blue: ChannelSelect::Blue,
            select_alpha: ChannelSelect::Alpha,
            ..Default::default()
        };
        let sampler = SamplerState {
            non_normalized_coordinates: true,
            address_x: TexCoordMode::ClampBorder,
            address_y: TexCoordMode::Clamp,
            address_z: TexCoordMode::Clamp,
            border_color_pointer: 0x400,
            ..Default::default()
        };
        let texel = |index: u32| match format {
            SurfaceFormat::R32Float => (index as f32).to_bits(),
            _ => index,
        };
        let border = BorderColor { red: texel(9999), integer_0: 9999, ..Default::default() };
        Self { gpu, surface, sampler, border, texels: (0..4096).map(texel).collect() }
    }

    /// Puts each of `payload` in a whole register from r20 on, runs `code`, and stores r11.
    pub fn launch(&self, payload: &[u32], code: &[Inst]) -> Launch {
        let fill = (20..).zip(payload).map(|(reg, &value)| set(reg, Imm::UD(value)));
        let mut launch = storing_on(self.gpu, &fill.chain(code.to_vec()).collect::<Vec<_>>());
        launch.descriptor.binding_table_pointer = BINDING_TABLE;
        launch.descriptor.sampler_state_pointer = SAMPLER;
        launch.state = vec![
            (BINDING_TABLE.into(), vec![SURFACE]),
            (SURFACE.into(), launch.pack(self.surface)),
            (SAMPLER.into(), launch.pack(self.sampler)),
            (self.sampler.border_color_pointer.into(), launch.pack(self.border)),
        ];
        launch.input = [&[0; TEXELS], &self.texels[..]].concat();
        launch
    }

    /// Sends `parameters` to the sampler, and stores red.
    pub fn read(&self, op: SamplerOp, parameters: &[u32]) -> Launch {
        self.launch(parameters, &[request(sampling(op), false, parameters.len() as u8, 4)])
    }

    pub fn sample(&self, coordinates: &[f32]) -> Launch {
        self.read(SamplerOp::Sample, bytemuck::cast_slice(coordinates))
    }

    /// `ld`, with the parameters in the order of the GPU.
    pub fn load(&self, [u, v, r]: [u32; 3], level: u32) -> Launch {
        let is_gen9 = model(self.gpu).generation() == Generation::Gen9;
        self.read(SamplerOp::Ld, &if is_gen9 { [u, v, level, r] } else { [u, level, v, r] })
    }
}

pub fn sampling(op: SamplerOp) -> Message {
    Message::Sample { op, surface: IMAGE, sampler: 0, simd: Simd::Simd8, half_return: false }
}

/// A message whose payload starts at r20, and its response at r11.
pub fn request(message: Message, header: bool, message_length: u8, response_length: u8) -> Inst {
    let descriptor = MessageDescriptor { message_length, response_length, header, message };
    let encoded = descriptor.encode(Generation::Gen9).or(descriptor.encode(Generation::Gen7));
    let (sfid, bits) = encoded.unwrap();
    let mut inst = end(Grf(20));
    let Op::Send(send) = &mut inst.op else { unreachable!() };
    (send.sfid, send.descriptor, send.end_of_thread) = (sfid, Descriptor::Imm(bits), false);
    send.dst = (response_length != 0).then_some(Grf(11));
    Inst { no_mask: false, ..inst }
}

/// The float that a launch which breaks no rule stores for its first channel.
#[track_caller]
pub fn float(launch: &Launch) -> f32 {
    f32::from_bits(launch.data()[0])
}

/// Checks that a launch breaks a rule, and that the finding names the message and its place.
#[track_caller]
pub fn assert_caught(launch: &Launch, rule: &str) -> Vec<u32> {
    let (data, findings) = launch.run();
    let place = findings.split_once(rule).and_then(|(_, rest)| rest.lines().nth(1));
    let is_placed = |place: &str| ["at kernel ", "+0x", "send"].iter().all(|at| place.contains(at));
    assert!(place.is_some_and(is_placed), "{}: {rule:?} is not in {findings:?}", launch.gpu);
    data
}
