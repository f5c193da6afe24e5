//! The traps in commands and state.

use cruller_hw::format::SurfaceFormat;

use super::data_port::through_slm;
use super::surfaces::*;
use super::*;

/// Checks that a launch breaks a rule, and that the finding's place has these words.
#[track_caller]
fn assert_found_at(launch: &Launch, rule: &str, place: &str) -> Vec<u32> {
    let (data, findings) = launch.run();
    let rest = findings.split_once(rule).map_or("", |(_, rest)| rest);
    let mut places = rest.lines().skip(1).take_while(|line| line.starts_with("    at "));
    let gpu = launch.gpu;
    assert!(places.any(|at| at.contains(place)), "{gpu}: no {rule:?} at {place:?} in {findings:?}");
    data
}

fn flush() -> PipeControl {
    PipeControl { dc_flush: true, cs_stall: true, ..Default::default() }
}

fn invalidation() -> PipeControl {
    PipeControl {
        texture_cache_invalidate: true,
        constant_cache_invalidate: true,
        state_cache_invalidate: true,
        instruction_cache_invalidate: true,
        ..stall()
    }
}

impl Launch {
    /// Adds commands at the end.
    fn then<T: Layout>(mut self, commands: &[T]) -> Self {
        let dwords = commands.iter().flat_map(|&command| self.pack(command)).collect();
        self.tail.push(dwords);
        self
    }

    /// Runs the walker once more.
    fn again(self) -> Self {
        let walker = self.walker;
        self.then(&[walker]).then(&[MediaStateFlush::default()])
    }
}

#[test]
fn trap_02_changing_the_l3_takes_three_pipe_controls() {
    for (gpu, register, data) in
        [("ivb", reg::L3CNTLREG2, 0x0200_0030), ("bdw", reg::L3CNTLREG, 0x8000_0340)]
    {
        let changing = |before: &[PipeControl]| {
            storing_on(gpu, &[]).then(before).then(&[MiLoadRegisterImm { register, data }]).again()
        };
        let partial = PipeControl { instruction_cache_invalidate: false, ..invalidation() };
        let at_once = PipeControl { dc_flush: true, ..invalidation() };
        for (before, rule) in [
            (&[stall(), invalidation(), stall()][..], "only after a DC flush"),
            (&[flush(), partial, stall()], "followed by an invalidation"),
            (&[at_once, stall()], "followed by an invalidation"),
            (&[flush(), invalidation()], "a stall that follows the invalidation"),
        ] {
            assert_found_at(&changing(before), rule, "MI_LOAD_REGISTER_IMM in object 3+0x");
        }
        changing(&[flush(), invalidation(), stall()]).data();
    }
}

#[test]
fn the_l3_has_only_so_many_ways() {
    for (gpu, value, rule) in [
        ("ivb", 0x0200_00A1, "fit in its 64 ways"),
        ("hsw", 0x0100_0021, "the URB must take the other half"),
        ("byt", 0x0202_0021, "fit in its 96 ways"),
    ] {
        let mut launch = storing_on(gpu, &[]);
        launch.l3[0].1 = value;
        assert_found_at(&launch, rule, "GPGPU_WALKER");
    }
}

#[test]
fn trap_03_a_batch_that_the_parser_refuses_loses_its_l3_set_up() {
    let write = |register, data| MiLoadRegisterImm { register, data };
    let next = MiBatchBufferStart { ppgtt: true, second_level: false, address: HEAP + 0x800 };
    for gpu in ["ivb", "byt"] {
        let launch = || through_slm(gpu);
        let mut chained = launch().then(&[next]);
        chained.state.push((0x800, chained.pack(MiBatchBufferEnd {})));
        for (launch, why) in [
            (launch().then(&[write(reg::SCRATCH1, 0)]), "register 0xb038 is not on its list"),
            (launch().then(&[PipeControl { notify: true, ..flush() }]), "asks for an interrupt"),
            (chained, "it has an MI_BATCH_BUFFER_START"),
            (Launch { batch_length: 0, ..launch() }, "its length is given as 0"),
        ] {
            assert_ne!(assert_found_at(&launch, why, "MI_LOAD_REGISTER_IMM in object 3+0x4")[0], 7);
        }
        assert_eq!(launch().then(&[write(reg::GPGPU_DISPATCHDIM[0], 1)]).data()[0], 7);
    }
    storing_on("hsw", &[]).then(&[write(reg::SCRATCH1, 1 << 27)]).data();
    let other_bit = storing_on("hsw", &[]).then(&[write(reg::SCRATCH1, 1)]);
    assert_found_at(&other_bit, "only bits 0x8000000 of register 0xb038", "MI_LOAD_REGISTER_IMM");
    assert_eq!(Launch { batch_length: 0, ..through_slm("bdw") }.data()[0], 7);
}

/// Writes a register at `offset` in the scratch space that `field` describes.
fn spilling(gpu: &'static str, field: u8, offset: u32) -> Launch {
    let header =
        Inst { no_mask: true, ..simd8(AluOp::Mov, dst(20, Type::UD), &[src(0, Type::UD)]) };
    let (direction, offset) = (Direction::Write, (offset / 32) as u16);
    let spill = Message::Scratch { direction, offset, registers: 1, dword_mode: false };
    let mut launch = Launch::on(gpu, &[header, request(spill, true, 2, 0)]);
    launch.front_end.per_thread_scratch_space = field;
    launch
}

#[test]
fn trap_08_each_generation_counts_scratch_space_its_own_way() {
    for (gpu, bytes) in [("ivb", 3 << 10), ("hsw", 8 << 10), ("bdw", 4 << 10), ("skl", 4 << 10)] {
        let [inside, outside] = [bytes - 32, bytes].map(|offset| {
            let mut launch = spilling(gpu, 2, offset);
            launch.front_end.max_threads = 1;
            launch
        });
        inside.data();
        assert_caught(&outside, "must stay inside the space that MEDIA_VFE_STATE gives");
    }
    assert_found_at(&spilling("byt", 12, 0), "at most 12 KiB of scratch", "MEDIA_VFE_STATE");
}

#[test]
fn trap_09_scratch_slots_are_sparse() {
    for (gpu, eus, slot_bytes, slots) in
        [("hsw", 20, 2048, 2 * 128), ("chv", 12, 1024, 2 * 56), ("0x1926", 48, 1024, 2 * 4 * 56)]
    {
        let threads = eus * 7;
        let findings = |slots: u32| {
            let mut launch = spilling(gpu, 0, 0);
            (launch.front_end.max_threads, launch.data_bytes) = (threads, slots * slot_bytes);
            launch.run_on(&Gpu::new(gpu, |config| config.device.eus = eus)).1
        };
        let dense = findings(threads);
        assert!(dense.contains("past the end of object 2)\n    at kernel"), "{gpu}: {dense}");
        assert_eq!(findings(slots), "");
    }
}

#[test]
fn trap_10_read_only_caches_keep_stale_lines() {
    let sampling = |gpu| Scene::new(gpu, SurfaceFormat::R32Float).sample(&[0.5, 0.5]);
    let gathering = |gpu| {
        let (direction, space) = (Direction::Read, Space::Constant(IMAGE));
        let read = Message::DwordScattered { direction, space, simd: Simd::Simd8, count: 1 };
        let mut scene = Scene::new(gpu, SurfaceFormat::Raw);
        scene.surface.surface_type = cruller_hw::state::SurfaceType::Buffer;
        scene.launch(&[0], &[request(read, false, 1, 1)])
    };
    let writing_the_heap = |gpu| {
        let mut launch = storing_on(gpu, &[]);
        launch.bases.general_state_base = HEAP + 0x8000;
        launch
    };
    type Case = (fn(&'static str) -> Launch, fn(&mut PipeControl) -> &mut bool, &'static str);
    let cases: [Case; 4] = [
        (sampling, |it| &mut it.texture_cache_invalidate, "a texture cache invalidation"),
        (gathering, |it| &mut it.constant_cache_invalidate, "a constant cache invalidation"),
        (writing_the_heap, |it| &mut it.state_cache_invalidate, "a state cache invalidation"),
        (writing_the_heap, |it| &mut it.instruction_cache_invalidate, "an instruction cache"),
    ];
    for (gpu, (launch, bit, rule)) in ["hsw", "skl"].into_iter().flat_map(|g| cases.map(|c| (g, c)))
    {
        let mut lacking = invalidation();
        *bit(&mut lacking) = false;
        assert_found_at(&launch(gpu).then(&[flush(), lacking]).again(), rule, "kernel ");
        launch(gpu).then(&[flush(), invalidation()]).again().data();
    }
    let unflushed = sampling("hsw").then(&[invalidation()]).again();
    assert_found_at(&unflushed, "only after a DC flush", "object 2");
}

#[test]
fn trap_10_state_changes_need_an_idle_and_clean_pipeline() {
    for gpu in ["ivb", "hsw", "bdw", "skl"] {
        let launch = |before: &[PipeControl]| storing_on(gpu, &[]).then(before);
        let front_end = [launch(&[]).front_end];
        assert_found_at(&launch(&[]).then(&front_end), "a CS stall first", "MEDIA_VFE_STATE");
        launch(&[stall()]).then(&front_end).data();

        let select = [PipelineSelect { pipeline: Pipeline::Render, mask: 3, ..Default::default() }];
        for half in [flush(), invalidation()] {
            let rule = "flushed and invalidated first";
            assert_found_at(&launch(&[half]).then(&select), rule, "PIPELINE_SELECT");
        }
        launch(&[flush(), invalidation()]).then(&select).data();

        let moved = [StateBaseAddress { surface_state_base: HEAP + 0x4000, ..launch(&[]).bases }];
        let rebased = || launch(&[flush()]).then(&moved);
        assert_found_at(&rebased().again(), "a new surface or dynamic state base", "GPGPU_WALKER");
        rebased().then(&[invalidation()]).again().data();
    }
}

#[test]
fn trap_11_each_generation_has_its_own_rules_for_stalls() {
    let bare = PipeControl { cs_stall: true, ..Default::default() };
    let unstalled = PipeControl { cs_stall: false, ..flush() };
    let texture = PipeControl { texture_cache_invalidate: true, ..Default::default() };
    let state = PipeControl { state_cache_invalidate: true, ..Default::default() };
    let write = PipeControl { post_sync: Some(PostSync::Timestamp), address: DATA, ..bare };
    let older = ["ivb", "byt", "hsw", "bdw", "chv"];
    // The parts that have a rule, commands that break it, and commands that do not.
    type Case<'a> = (&'a [&'a str], &'a [PipeControl], &'a [PipeControl], &'a str);
    let cases: [Case<'_>; 6] = [
        (&older, &[bare], &[flush()], "a CS stall needs a flush, another stall"),
        (&older, &[state], &[stall(), state], "a state cache invalidation needs a CS stall"),
        (&["bdw", "chv"], &[unstalled], &[flush()], "needs a CS stall with it"),
        (&["skl", "bxt"], &[texture], &[invalidation()], "a texture cache invalidation needs"),
        (&["skl", "bxt"], &[write], &[stall(), write], "a post-sync operation needs an earlier"),
        (
            &["ivb", "byt"],
            &[PipeControl::default(); 4],
            &[unstalled, unstalled, texture, unstalled, flush(), unstalled],
            "every fourth PIPE_CONTROL",
        ),
    ];
    for (parts, wrong, right, rule) in cases {
        for gpu in ["ivb", "byt", "hsw", "bdw", "chv", "skl", "bxt"] {
            let launch = |commands| storing_on(gpu, &[]).then(commands);
            if parts.contains(&gpu) {
                assert_found_at(&launch(wrong), rule, "PIPE_CONTROL in object 3+0x");
                launch(right).data();
            } else {
                launch(wrong).data();
            }
        }
    }
    let unflushed = |gpu| Launch { tail: Vec::new(), ..storing_on(gpu, &[]) };
    for gpu in ["bdw", "skl"] {
        assert_found_at(&unflushed(gpu), "followed by MEDIA_STATE_FLUSH", "MI_BATCH_BUFFER_END");
    }
    unflushed("hsw").data();
}

#[test]
fn trap_18_ivy_bridge_writes_images_through_the_render_cache() {
    let (slots, channels) = (SlotGroup::Low, ChannelMask::first(1));
    let write = Message::Typed { direction: Direction::Write, surface: IMAGE, slots, channels };
    let code = [request(sampling(SamplerOp::Sample), false, 2, 4), request(write, true, 4, 0)];
    let twice = |gpu, flush| {
        let launch = Scene::new(gpu, SurfaceFormat::R32Float).launch(&[0xFFFF, 3, 1, 77], &code);
        launch.then(&[flush, invalidation()]).again()
    };
    assert_found_at(&twice("ivb", flush()), "only after a render target cache flush", "object 2");
    twice("ivb", PipeControl { render_target_cache_flush: true, ..flush() }).data();
    twice("hsw", flush()).data();
}

#[test]
fn trap_18_the_smallest_parts_have_a_smaller_curbe() {
    for (gpu, registers) in [("byt", 992), ("0x0152", 992), ("ivb", 2016), ("skl", 2016)] {
        let mut launch = storing_on(gpu, &[]);
        launch.front_end.curbe_allocation_size = registers;
        launch.data();
        launch.front_end.curbe_allocation_size += 1;
        assert_found_at(&launch, &format!("only {registers} registers"), "MEDIA_VFE_STATE");
    }
}

#[test]
fn trap_27_an_empty_indirect_walker_hangs_gen8() {
    let indirect = |gpu, dimensions: [u32; 3]| {
        let mut launch = storing_on(gpu, &[set(11, Imm::UD(7))]);
        launch.walker.indirect_parameters = true;
        launch.l3.extend(reg::GPGPU_DISPATCHDIM.into_iter().zip(dimensions));
        launch
    };
    for gpu in ["bdw", "chv"] {
        assert_found_at(&indirect(gpu, [2, 0, 1]), "hang: on Gen8 an indirect", "GPGPU_WALKER");
        assert_eq!(indirect(gpu, [2, 1, 1]).data()[0], 7);
    }
    assert_eq!(indirect("skl", [2, 0, 1]).data()[0], 0);
}

#[test]
fn group_ids_cannot_go_back_to_their_start_before_gen8() {
    let launch = |gpu, dimension_y| {
        let mut launch = storing_on(gpu, &[]);
        launch.walker = GpgpuWalker { start_x: 1, dimension_x: 2, dimension_y, ..launch.walker };
        launch
    };
    assert_found_at(&launch("ivb", 2), "go back to 0", "GPGPU_WALKER");
    launch("ivb", 1).data();
    launch("bdw", 2).data();
}

#[test]
fn trap_28_a_long_batch_is_cut_short_and_its_wait_succeeds() {
    let done = PipeControl {
        post_sync: Some(PostSync::Immediate),
        address: DATA,
        immediate_data: 1,
        ..stall()
    };
    // No single thread is long. Only Gen9 can be preempted, and so lasts for more than a heartbeat.
    for (name, groups, survives) in
        [("bdw", 1000, true), ("bdw", 8000, false), ("skl", 8000, true), ("skl", 40_000, false)]
    {
        let mut launch = Launch::on(name, &[set(11, Imm::UD(0)); 100]).then(&[stall(), done]);
        launch.walker.dimension_x = groups;
        let gpu = Gpu::new(name, |config| config.hang_cycles = 31_400);
        let (data, findings) = launch.run_on(&gpu);
        assert_eq!(data[0] == 1, survives, "{name} {groups}: {findings}");
        assert_eq!(gpu.hangs(), u32::from(!survives));
        assert_eq!(findings.contains("longer than i915 allows\n    at PIPE_CONTROL"), !survives);
    }
}
