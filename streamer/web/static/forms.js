// Forms that act without leaving the page.
import { reasonFor } from "./api.js";
import { byId, setText } from "./dom.js";

const NO_ANSWER = "The service did not answer. Is it running?";

/** `act` takes the form's fields, and returns a problem to show or "". */
export function onSubmit(id, act, unanswered = NO_ANSWER) {
  const form = byId(id);
  const problem = byId(`${id}-problem`);
  const button = form.querySelector("button");
  form.onsubmit = async (event) => {
    event.preventDefault();
    setText(problem, "");
    button.disabled = true;
    try {
      setText(problem, await act(form.elements));
    } catch (error) {
      setText(problem, reasonFor(error, unanswered));
    }
    button.disabled = false;
  };
}
