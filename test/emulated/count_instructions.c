/* A plugin for qemu-user 7.2 that prints how many instructions a program of one thread ran. QEMU installs no header. */
#include <inttypes.h>
#include <stdio.h>

size_t qemu_plugin_tb_n_insns(const void* block);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*on_block)(uint64_t, void*));
void qemu_plugin_register_vcpu_tb_exec_inline(void* block, int operation, void* counter, uint64_t amount);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*on_exit)(uint64_t, void*), void* data);

int qemu_plugin_version = 1;
static uint64_t count;

static void count_block(uint64_t id, void* block) {
  (void)id;
  qemu_plugin_register_vcpu_tb_exec_inline(block, 0, &count, qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t id, void* data) {
  (void)id, (void)data;
  fprintf(stderr, "instructions: %" PRIu64 "\n", count);
}

int qemu_plugin_install(uint64_t id) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, count_block);
  qemu_plugin_register_atexit_cb(id, report, NULL);
  return 0;
}
