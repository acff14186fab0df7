// The job form shows the fields that fit what is chosen in it.

document.addEventListener("alpine:init", () => {
  Alpine.data("jobForm", function () {
    const { dataset, elements } = this.$el;
    return {
      tab: dataset.tab,
      selection: dataset.selection,
      type: dataset.type,
      triggers: Boolean(elements["trigger-job"].value),

      isOneOf(types) {
        return types.split(" ").includes(this.type);
      },

      follow({ name, value, form }) {
        if (["type", "source", "target"].includes(name)) form.dispatchEvent(new Event("chosen"));
        if (name === "selection") this.selection = value;
        if (name === "trigger-job") this.triggers = Boolean(value);
        if (name !== "type") return;
        // Unless it is told to, a deletion does not take along what its items require.
        if ([this.type, value].includes("deletion")) {
          elements.expand_strong.checked = value !== "deletion";
        }
        this.type = value;
      },
    };
  });
});
