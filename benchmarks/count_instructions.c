/* A qemu plugin that counts arm64 instructions. Each getppid() call prints the counts so far.
 * The few declarations are written out because Debian does not package qemu-plugin.h. */
#include <inttypes.h>
#include <stdio.h>

#define GETPPID 173
#define IS_NEON_ARITHMETIC(word) (((word) & 0x9E000000) == 0x0E000000)

int qemu_plugin_version = API_VERSION;
size_t qemu_plugin_tb_n_insns(void *block);
void *qemu_plugin_tb_get_insn(void *block, size_t index);
void *qemu_plugin_insn_haddr(void *instruction);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void *callback, int flags, void *data);

#define THREADS 1024
static struct { uint64_t all, neon; } counts[THREADS];

/* A block's two counts are packed into the pointer that qemu passes back. */
static void on_run(unsigned thread, void *packed) {
    counts[thread % THREADS].all += (uintptr_t)packed & 0xFFFF;
    counts[thread % THREADS].neon += (uintptr_t)packed >> 16;
}

static void on_translation(uint64_t id, void *block) {
    uintptr_t all = qemu_plugin_tb_n_insns(block), neon = 0;
    for (size_t n = 0; n < all; n++) {
        uint32_t *word = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, n));
        neon += IS_NEON_ARITHMETIC(*word);
    }
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_run, 0, (void *)(neon << 16 | all));
}

static void on_system_call(uint64_t id, unsigned thread, int64_t number) {
    if (number != GETPPID) return;
    uint64_t all = 0, neon = 0;
    for (int n = 0; n < THREADS; n++) all += counts[n].all, neon += counts[n].neon;
    dprintf(1, "%" PRIu64 " %" PRIu64 "\n", all, neon);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(id, on_system_call);
    return 0;
}
