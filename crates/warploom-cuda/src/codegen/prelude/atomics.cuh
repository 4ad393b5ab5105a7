#ifdef __CUDA_ARCH__
HELPER void fence_block() { asm volatile("fence.acq_rel.cta;" ::: "memory"); }
HELPER void fence_device() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
HELPER void fence_system() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }
HELPER void fence_block_seq_cst() { asm volatile("fence.sc.cta;" ::: "memory"); }
HELPER void fence_device_seq_cst() { asm volatile("fence.sc.gpu;" ::: "memory"); }
HELPER void fence_system_seq_cst() { asm volatile("fence.sc.sys;" ::: "memory"); }
#endif

enum class Scope { block, device, system };

template <Scope scope, class Word> HELPER Word compare_exchange(Word* at, Word expected, Word next) {
    if (scope == Scope::block) return atomicCAS_block(at, expected, next);
    if (scope == Scope::device) return atomicCAS(at, expected, next);
    return atomicCAS_system(at, expected, next);
}

// Replaces a float with `update` of it, and gives the old one.
template <Scope scope, class Word, class T, class Update> HELPER T atomic_update(T* at, Update update) {
    for (Word seen = load_relaxed((Word*)at);;) {
        const Word old = compare_exchange<scope>((Word*)at, seen, bitcast<Word>(update(bitcast<T>(seen))));
        if (old == seen) return bitcast<T>(old);
        seen = old;
    }
}

// The hardware's add flushes subnormals to zero. That changes no sum with a term of 2^-101 or more:
// a subnormal is under half of such a term's last place, and what cancels it leaves no subnormal.
template <Scope scope> HELPER f32 atomic_add_f32(f32* at, f32 term) {
    if (!(fabsf(term) < 0x1p-101f)) {
        if (scope == Scope::block) return atomicAdd_block(at, term);
        if (scope == Scope::device) return atomicAdd(at, term);
        return atomicAdd_system(at, term);
    }
    // Zeros are common, and need no loop: adding one changes no number but -0.
    if (term == 0) return bitcast<f32>(compare_exchange<scope>((u32*)at, 0x80000000u, bitcast<u32>(term)));
    return atomic_update<scope, u32>(at, [=](f32 old) { return old + term; });
}
