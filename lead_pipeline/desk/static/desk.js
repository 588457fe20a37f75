// Conveniences only: every page works without them.

document.addEventListener("change", ({ target }) => {
  if ("tickAll" in target.dataset) {
    for (const box of target.form.querySelectorAll("[name=ticked]")) box.checked = target.checked;
  } else if ("submit" in target.dataset) {
    target.form.requestSubmit();
  } else if (target.files?.length) {
    upload(target);
  }
});

document.addEventListener("click", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

function upload(input) {
  const [file] = input.files;
  const most = input.dataset.mostMegabytes;
  const progress = input.form.querySelector("[data-progress]");
  if (file.size > most * 1024 ** 2) {
    progress.textContent = `${file.name} is larger than ${most} MB. Put it in the inbox instead.`;
    input.value = "";
  } else {
    progress.textContent = `Reading ${file.name}…`;
    input.form.requestSubmit();
  }
}
