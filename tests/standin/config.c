/* Reads the STANDIN_* variables, which README.md lists. */
#include <sys/stat.h>

#include "standin.h"

#ifdef OLD_LIBRARY
#define USUAL_EXTENSION NOT_EXTENDED
#else
#define USUAL_EXTENSION EXTENDED
#endif

static struct config settings;

static const char *const fault_names[FAULT_KINDS] = {
    [FAULT_OPEN_DEVICE] = "open_device",
    [FAULT_REG_MR] = "reg_mr",
    [FAULT_CREATE_CQ] = "create_cq",
    [FAULT_CREATE_QP] = "create_qp",
    [FAULT_OPEN_XRCD] = "open_xrcd",
    [FAULT_COMPLETION] = "completion",
    [FAULT_PORT] = "port",
    [FAULT_REPLY] = "reply",
    [FAULT_FLIP] = "flip",
    [FAULT_PAYLOAD] = "payload",
};
static unsigned long fault_from[FAULT_KINDS], occasions[FAULT_KINDS];
static char fault_manner[FAULT_KINDS];

static const char *variable(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value ? value : otherwise;
}

static void for_each_word(const char *text, const char *separators, void (*take)(char *)) {
    char *copy = strdupa(text), *rest;
    for (char *word = strtok_r(copy, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest))
        take(word);
}

static void add_port(struct device *device, uint8_t link_layer, enum ibv_port_state state) {
    REQUIRE(device->port_count < MAX_PORTS, "STANDIN_DEVICES: more than %d ports", MAX_PORTS);
    int number = ++device->port_count;
    device->ports[number - 1] =
        (struct port){.device = device, .number = number, .link_layer = link_layer, .state = state};
}

static void take_device_word(char *word) {
    struct device *device = &settings.devices[settings.device_count - 1];
    struct port *last_port = port_of(device, device->port_count);
    if (!strcmp(word, "ib"))
        add_port(device, IBV_LINK_LAYER_INFINIBAND, IBV_PORT_ACTIVE);
    else if (!strcmp(word, "roce"))
        add_port(device, IBV_LINK_LAYER_ETHERNET, IBV_PORT_ACTIVE);
    else if (!strcmp(word, "down"))
        add_port(device, IBV_LINK_LAYER_INFINIBAND, IBV_PORT_DOWN);
    else if (!strcmp(word, "init"))
        add_port(device, IBV_LINK_LAYER_INFINIBAND, IBV_PORT_INIT);
    else if (!strcmp(word, "unordered"))
        device->in_order = false;
    else if (!strcmp(word, "no-xrc"))
        device->xrc = false;
    else if (!strcmp(word, "no-xrc-ops"))
        device->extension = WITHOUT_XRC_OPS;
    else if (!strcmp(word, "short-context"))
        device->extension = TOO_SHORT;
    else if (!strcmp(word, "plain-context"))
        device->extension = NOT_EXTENDED;
    else
        REQUIRE(sscanf(word, "numa=%d", &device->numa_node) == 1 ||
                    sscanf(word, "inline=%u", &device->max_inline) == 1 ||
                    (last_port && sscanf(word, "subnet=%hhu", &last_port->subnet) == 1),
                "STANDIN_DEVICES: '%s' means nothing here", word);
}

static void take_device(char *text) {
    REQUIRE(settings.device_count < MAX_DEVICES, "STANDIN_DEVICES: more than %d", MAX_DEVICES);
    int index = settings.device_count++;
    struct device *device = &settings.devices[index];
    *device = (struct device){.ibv = {.node_type = IBV_NODE_CA, .transport_type = IBV_TRANSPORT_IB},
                              .index = index,
                              .numa_node = -1,
                              .extension = USUAL_EXTENSION,
                              .xrc = true,
                              .in_order = true,
                              .max_inline = MAX_INLINE};
    snprintf(device->ibv.name, sizeof device->ibv.name, "%s", strsep(&text, ":"));
    snprintf(device->ibv.dev_name, sizeof device->ibv.dev_name, "uverbs%d", index);
    for_each_word(text ? text : "", ",", take_device_word);
    REQUIRE(device->port_count, "STANDIN_DEVICES: %s has no port", device->ibv.name);
    REQUIRE(device->max_inline <= MAX_INLINE, "STANDIN_DEVICES: inline is over %d", MAX_INLINE);
}

static void take_pkey(char *word) {
    static int count;
    REQUIRE(count < MAX_PKEYS && sscanf(word, "%hx", &settings.pkeys[count++]) == 1,
            "STANDIN_PKEYS: expected at most %d hexadecimal numbers", MAX_PKEYS);
}

static void take_fault(char *word) {
    size_t length = strcspn(word, "@=%");
    char manner = word[length], *name = word;
    word[length] = 0;
    for (int kind = 0; kind < FAULT_KINDS && manner; kind++)
        if (!strcmp(name, fault_names[kind]) &&
            sscanf(word + length + 1, "%lu", &fault_from[kind]) == 1) {
            fault_manner[kind] = manner;
            return;
        }
    stop("STANDIN_FAULTS: expected a fault such as reg_mr@3, not '%s'", name);
}

/* The number that ends the host's name, as in node3. */
static int host_number(void) {
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    size_t start = strlen(name);
    while (start && name[start - 1] >= '0' && name[start - 1] <= '9')
        start--;
    return strtoul(variable("STANDIN_HOST", name + start), NULL, 10) % 256;
}

static void choose_fabric(void) {
    char usual[64];
    snprintf(usual, sizeof usual, "/tmp/verbs-standin-%u", geteuid());
    const char *path = variable("STANDIN_FABRIC", usual);
    REQUIRE(strlen(path) < sizeof settings.fabric, "STANDIN_FABRIC is too long");
    strcpy(settings.fabric, path);
    struct stat status;
    mkdir(path, 0700);
    REQUIRE(!lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid(),
            "%s is not a directory of this user's; set STANDIN_FABRIC to one", path);
}

struct config *config(void) {
    static bool done;
    LOCKED;
    if (done)
        return &settings;
    done = true;
    choose_fabric();
    settings.host = host_number();
    settings.forbid_rnr = !strcmp(variable("STANDIN_RNR", ""), "forbid");
    for_each_word(variable("STANDIN_PKEYS", "ffff"), ",", take_pkey);
    for_each_word(variable("STANDIN_FAULTS", ""), ",", take_fault);
    const char *devices = variable("STANDIN_DEVICES", "standin0:ib");
    settings.kernel_has_rdma = strcmp(devices, "no-kernel-support");
    if (settings.kernel_has_rdma)
        for_each_word(devices, " ", take_device);
    for (int i = 0; i < settings.device_count; i++)
        write_sysfs(&settings.devices[i]);
    return &settings;
}

bool fault_strikes(enum fault fault) {
    unsigned long n = fault_from[fault], occasion = ++occasions[fault];
    char manner = fault_manner[fault];
    return n && (manner == '@' ? occasion >= n : manner == '=' ? occasion == n : occasion % n == 0);
}
